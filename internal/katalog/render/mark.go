package render

import (
	"encoding/json"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// What an operator writes on a child.
const (
	// LabelOwnerUID selects children for the caches.
	LabelOwnerUID = "coppice.dev/owner-uid"
	// AnnotationMark holds a Mark.
	AnnotationMark = "coppice.dev/child"
)

// A Key identifies an object.
type Key struct {
	GVK             schema.GroupVersionKind
	Namespace, Name string
}

func (k Key) String() string { return k.GVK.Kind + " " + path.Join(k.Namespace, k.Name) }

// A Mark is an operator's record on a child, so that it needs none of its own. Later
// versions must go on reading it.
type Mark struct {
	Operator string `json:"operator"`
	// Owner is NAMESPACE/NAME, or NAME.
	Owner string `json:"owner"`
	// Hash is that of what was applied.
	Hash string `json:"hash,omitempty"`
	// Keep exempts the child from pruning.
	Keep bool `json:"keep,omitempty"`
	// Password is set on a generated Secret that the resource's stored data may need.
	Password bool `json:"password,omitempty"`
	// Self is the child's own key, if it has no owner reference. Other controllers copy
	// labels and annotations to objects of theirs, which must not pass for children.
	Self string `json:"self,omitempty"`
	// Farewell is set on the jobs of onDelete.
	Farewell bool `json:"farewell,omitempty"`
	// Written is set on a Secret that rotates.
	Written time.Time `json:"written,omitzero"`
}

func (m Mark) String() string {
	data, _ := json.Marshal(m) // It has only plain fields.
	return string(data)
}

func parseMark(object metav1.Object) (mark Mark, ok bool) {
	err := json.Unmarshal([]byte(object.GetAnnotations()[AnnotationMark]), &mark)
	return mark, err == nil
}

// ReadMark returns an object's mark and its owner's UID, or "" if it is nobody's child.
func ReadMark(gvk schema.GroupVersionKind, object metav1.Object) (Mark, types.UID) {
	mark, ok := parseMark(object)
	if !ok {
		return Mark{}, ""
	}
	uid, controller := types.UID(object.GetLabels()[LabelOwnerUID]), metav1.GetControllerOfNoCopy(object)
	if controller != nil && controller.UID == uid || controller == nil && mark.Self == (Key{gvk, object.GetNamespace(), object.GetName()}).String() {
		return mark, uid
	}
	return Mark{}, ""
}
