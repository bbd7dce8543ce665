package validate

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"coppice.dev/coppice/internal/cli/manifest"
	"coppice.dev/coppice/internal/yamlfile"
)

// checkType finds the slips that would make one of our kinds pass for a stranger.
func (r *review) checkType() {
	d := r.document
	if d.Kind != yamlfile.Map {
		r.add(Error, "", "this is not a Kubernetes object, which has apiVersion and kind: put --- between objects")
		return
	}
	// Kustomize needs no kind in its own file, which is not sent to a cluster.
	if name := d.File[strings.LastIndexAny(d.File, `/\`)+1:]; d.Type.Kind == "" && strings.HasPrefix(name, "kustomization.") {
		return
	}
	for _, key := range []string{"apiVersion", "kind"} {
		if d.TextAt(key) != "" {
			continue
		}
		i := slices.IndexFunc(d.Children, func(child *yamlfile.Node) bool {
			_, near := yamlfile.Closest(child.Key, []string{key})
			return near && child.Key != key
		})
		if i >= 0 {
			r.add(Error, d.Children[i].Key, "unknown key: "+yamlfile.Suggest(d.Children[i].Key, []string{key}))
		} else {
			r.add(Error, key, "is missing: every Kubernetes object needs apiVersion and kind")
		}
	}
	if len(r.problems) > 0 {
		return
	}

	var siblings []string
	for _, kind := range manifest.Kinds {
		version := kind.GroupVersion().String()
		_, nearVersion := yamlfile.Closest(d.TextAt("apiVersion"), []string{version})
		// Other projects have a Job too, and Kubernetes may have other versions of its own kinds.
		if kind.Kind == d.Type.Kind && (isOurs(kind) || nearVersion && kind.Group != d.Type.Group) {
			r.add(Error, "apiVersion", fmt.Sprintf("a %s has apiVersion %s", kind.Kind, version))
			return
		}
		if isOurs(kind) && kind.Group == d.Type.Group || kind.GroupVersion() == d.Type.GroupVersion() && !scheme.Scheme.Recognizes(d.Type) {
			siblings = append(siblings, kind.Kind)
		}
	}
	if len(siblings) == 0 {
		return
	}
	cure := yamlfile.Suggest(d.Type.Kind, siblings)
	if builtIn := scheme.Scheme.KnownTypes(d.Type.GroupVersion()); len(builtIn) > 0 {
		cure = "see kubectl api-resources"
		if meant, ok := yamlfile.Closest(d.Type.Kind, slices.Sorted(maps.Keys(builtIn))); ok {
			cure = yamlfile.Suggest(d.Type.Kind, []string{meant})
		}
	}
	r.add(Error, "kind", fmt.Sprintf("there is no kind %s in %s: %s", d.Type.Kind, d.TextAt("apiVersion"), cure))
}

func isOurs(kind manifest.Kind) bool { return strings.HasPrefix(kind.GoType.PkgPath(), "coppice.dev/") }

// checkKeys finds the keys that a Go type lacks. An API server would refuse them, or drop them.
func (r *review) checkKeys(node *yamlfile.Node, goType reflect.Type) {
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		r.checkKeys(node, goType.Elem())
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
	case kind == reflect.Slice && node.Kind == yamlfile.List, kind == reflect.Map && node.Kind == yamlfile.Map:
		for _, child := range node.Children {
			r.checkKeys(child, goType.Elem())
		}
	case kind == reflect.Struct && node.Kind == yamlfile.Map:
		fields := fieldsOf(goType)
		for _, child := range node.Children {
			if fieldType, known := fields[child.Key]; known {
				r.checkKeys(child, fieldType)
				continue
			}
			path := strings.TrimPrefix(strings.TrimPrefix(child.Path(), r.document.Path()), ".")
			r.add(Error, path, "unknown key: "+cure(child.Key, fields))
		}
	}
}

// cure tells a slip of the pen from a key that is indented too little.
func cure(key string, fields map[string]reflect.Type) string {
	keys := slices.Sorted(maps.Keys(fields))
	if _, near := yamlfile.Closest(key, keys); !near {
		for _, name := range keys {
			inner := fields[name]
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			if inner.Kind() == reflect.Struct && name != "status" && fieldsOf(inner)[key] != nil {
				return "it belongs under " + name
			}
		}
	}
	return yamlfile.Suggest(key, keys)
}

func fieldsOf(goType reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range goType.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, fieldsOf(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}
