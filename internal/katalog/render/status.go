package render

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/yamlfile"
)

// The reasons of the condition Ready.
const (
	ReasonSucceeded = "ReconcileSucceeded"
	ReasonError     = "ReconcileError"
)

const maxMessage = 256

// A Status is a resource's next one.
type Status map[string]any

// Status returns a copy of the status from before the pass.
func (r *Resource) Status() Status {
	status, _ := r.stored.Object["status"].(map[string]any)
	if status == nil {
		return Status{}
	}
	return runtime.DeepCopyJSON(status)
}

// SetFields writes status.fields.
func (r *Resource) SetFields(status Status) error {
	passed := map[string]bool{}
	for _, field := range r.operator.Box.Status.Fields {
		facts, err := r.factsFor(field.Imported)
		if err != nil {
			return err
		}
		open, err := field.Open(facts)
		if err != nil {
			return err
		}
		path, target := field.Path.Path, r.shapeOf(field)
		var value any
		switch {
		case open && field.Value.Random() && !expr.Empty(expr.Lookup(map[string]any(status), path)):
			value = expr.Lookup(map[string]any(status), path)
		case open && field.Value != nil:
			value, err = typed(field.Value, facts.Scope, field.Type, target)
		case open, field.ClearOnFalse && !passed[path.String()]:
			value, err = target.Coerce("")
		default:
			continue
		}
		if err != nil {
			return err
		}
		if err := expr.Set(status, path, value); err != nil {
			return field.Node.Errorf("%w", err)
		}
		passed[path.String()] = open
	}
	return nil
}

// shapeOf falls back on text, unless the field asks for auto or is written as a list or map.
func (r *Resource) shapeOf(field *spec.StatusField) *shape.Shape {
	target, _ := r.shape.At(slices.Insert(slices.Clone(field.Path.Path), 0, "status")...)
	if target == nil && field.Type == "" && (field.Value == nil || field.Value.Node.Kind == yamlfile.Scalar) {
		return shape.Text
	}
	return target
}

// Conclude sets Ready from how the pass ended, and drops what the API server would.
func (r *Resource) Conclude(status Status, failure error) {
	conditions := r.operator.Box.Status.Conditions
	// On a Pod or a Node, Ready is not ours to set.
	if (conditions == nil || *conditions) && !scheme.Scheme.Recognizes(r.stored.GroupVersionKind()) {
		status["observedGeneration"] = r.stored.GetGeneration()
		r.setReady(status, failure)
	}
	if target, kept := r.shape.At("status"); kept {
		target.Prune(map[string]any(status))
	} else {
		clear(status)
	}
}

func (r *Resource) setReady(status Status, failure error) {
	ready := map[string]any{
		"type": "Ready", "status": "True", "reason": ReasonSucceeded, "message": Shorten(r.Remark, maxMessage),
		"observedGeneration": r.stored.GetGeneration(), "lastTransitionTime": r.facts.Now.UTC().Format(time.RFC3339),
	}
	if failure != nil {
		ready["status"], ready["reason"], ready["message"] = "False", ReasonError, Shorten(failure.Error(), maxMessage)
	}
	isReady := func(condition any) bool { return expr.Lookup(condition, expr.Path{"type"}) == "Ready" }
	before, _ := expr.Lookup(r.stored.Object, expr.Path{"status", "conditions"}).([]any)
	if i := slices.IndexFunc(before, isReady); i >= 0 {
		if old := before[i].(map[string]any); old["status"] == ready["status"] && old["lastTransitionTime"] != nil {
			ready["lastTransitionTime"] = old["lastTransitionTime"]
		}
	}
	conditions, _ := status["conditions"].([]any)
	if i := slices.IndexFunc(conditions, isReady); i >= 0 {
		conditions[i] = ready
	} else {
		status["conditions"] = append(conditions, ready)
	}
}

// Shorten cuts a message to so many characters. It keeps both ends: where, and why.
func Shorten(message string, most int) string {
	runes := []rune(message)
	if len(runes) <= most {
		return message
	}
	const gap = " ... "
	head := (most - len(gap)) / 2
	return string(runes[:head]) + gap + string(runes[len(runes)-(most-len(gap)-head):])
}
