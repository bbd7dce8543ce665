package spec

import (
	"errors"
	"slices"

	"coppice.dev/coppice/internal/yamlfile"
)

// The spellings that differ in more than the name of a key. Each function brings them into
// the one form, and leaves what it does not recognise for the decoder to complain of.

var apiVersions = []string{APIVersion, "orkestra.konductor.io/v1Alpha"}

// respellOperator moves the keys that later versions put in sections of operatorBox.
func respellOperator(entry *yamlfile.Node) error {
	box := entry.Get("operatorBox")
	if box == nil {
		return nil
	}
	sections := map[string][]string{
		"reconciler": {"workers", "resync", "queue", "default", "hooks", "constructor"},
		"reconcile":  {"onCreate", "onReconcile", "onDelete"},
		"emit":       {"status"},
		"runtime":    {"autoscale"},
	}
	var errs []error
	for _, section := range slices.Clone(box.Children) {
		keys, ok := sections[section.Key]
		if !ok {
			continue
		}
		if box.Take(section.Key); section.Kind != yamlfile.Null && section.Kind != yamlfile.Map {
			return section.Expect(yamlfile.Map)
		}
		for _, member := range section.Children {
			switch {
			case !slices.Contains(keys, member.Key):
				errs = append(errs, member.Unknown(keys))
			case member.Key == "workers" || member.Key == "resync" || member.Key == "queue":
				errs = append(errs, entry.Put(member))
			default:
				errs = append(errs, box.Put(member))
			}
		}
	}
	return errors.Join(errs...)
}

// labelsAsMap rewrites [{key, value}].
func labelsAsMap(labels *yamlfile.Node) *yamlfile.Node {
	if labels.Kind != yamlfile.List {
		return labels
	}
	result := labels.Holding(yamlfile.Map)
	for _, item := range labels.Children {
		key, value := item.Get("key"), item.Get("value")
		if key == nil || value == nil || len(item.Children) != 2 || result.Put(value.As(key.Text)) != nil {
			return labels
		}
	}
	return result
}

// envAsList rewrites {NAME: {value}}, and {NAME: value}.
func envAsList(env *yamlfile.Node) *yamlfile.Node {
	if env.Kind != yamlfile.Map {
		return env
	}
	result := env.Holding(yamlfile.List)
	for _, variable := range env.Children {
		members := []*yamlfile.Node{variable.Saying(variable.Key).As("name")}
		switch {
		case variable.Kind != yamlfile.Map:
			members = append(members, variable.As("value"))
		case variable.Get("secretKeyRef") != nil || variable.Get("configMapKeyRef") != nil:
			members = append(members, variable.As("valueFrom"))
		default:
			members = append(members, variable.Children...)
		}
		result.Children = append(result.Children, variable.Holding(yamlfile.Map, members...))
	}
	return result
}

// respellEntry rewrites the members of a shorthand entry, or of a custom one's metadata.
func respellEntry(entry *yamlfile.Node) {
	for i, member := range entry.Children {
		switch member.Key {
		case "labels", "annotations":
			entry.Children[i] = labelsAsMap(member)
		case "env":
			entry.Children[i] = envAsList(member)
		}
	}
}
