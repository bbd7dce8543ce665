// Package split turns a chart archive and its values into what Helm installs: one
// release for the whole chart, or one for each subchart and one for the parent. It reads
// no file and no URL, and refuses charts that would make Helm do so.
//
// The caller applies Part.CRDs, and passes Part.Chart() and Part.Values to Helm's Install
// or Upgrade with SkipCRDs. The chart must go there directly, as saving it loses its shape.
//
// # The law
//
// Under one release name, the parts of BySubchart render exactly the manifests and hooks
// that Helm renders for the whole chart, each once. The exception is what rendering one
// chart leaves behind for another to read: changes to .Values, and .Template.Name in
// .Subcharts.
//
// # How it holds
//
// Helm's rules for values are not copied here. Each part is shaped so that Helm applies
// them itself.
//
//   - The parent's part is the chart with its subcharts muted: their templates are parsed,
//     in the usual order, but not rendered. It takes all the user's values. Libraries stay
//     with it, as does whatever they package.
//   - A subchart's part is a shell with the subchart's name and version. Its one dependency
//     is the subchart, at its usual path, with every other chart's templates muted. Its
//     values are the user's "<subchart>" and "global" keys, and the shell's defaults are the
//     parent's for the same two keys.
//   - Helm lets deeply nested globals leak from one subchart to the next. Where that
//     happens, the part also takes the globals that the user gave to the siblings.
//
// Conditions and tags are decided by the values given here, so values that an upgrade
// preserves from an earlier revision do not switch a part or its nested subcharts.
//
// # Digests
//
// A subchart's digest covers its files, its values as given and as merged, the named
// templates of the archive, and other charts' template files that it names by their full
// path. It leaves out the other charts' versions, values, CRDs and remaining manifests.
//
// # Refusals
//
// Errors name the file and the cure, and never quote a value. Values that break a schema
// are refused, except that a missing required key is left for Helm to report, since an
// upgrade may preserve it.
package split
