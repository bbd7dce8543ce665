package kinds

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"coppice.dev/coppice/internal/katalog/render"
)

// An Object is what a cache holds. As JSON it takes a tenth of the room that it would as maps,
// and each pass gets a copy of its own for the price of decoding it.
type Object struct {
	// ObjectMeta has no annotations or owner references, and a child's has no labels.
	metav1.ObjectMeta
	// Owner is empty, and Mark too, unless this is a child.
	Owner types.UID
	Mark  render.Mark

	json []byte
}

// Compact returns the cached form of an object, which it changes.
func Compact(object *unstructured.Unstructured) (*Object, error) {
	o := &Object{ObjectMeta: metav1.ObjectMeta{
		Name: object.GetName(), Namespace: object.GetNamespace(), UID: object.GetUID(),
		ResourceVersion: object.GetResourceVersion(), Generation: object.GetGeneration(),
		CreationTimestamp: object.GetCreationTimestamp(), DeletionTimestamp: object.GetDeletionTimestamp(),
	}}
	o.Mark, o.Owner = render.ReadMark(object.GroupVersionKind(), object)
	object.SetManagedFields(nil)
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	var err error
	o.json, err = json.Marshal(Conceal(object).Object)
	return o, err
}

// Decode returns a copy of the object, with a Secret's data concealed.
func (o *Object) Decode() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	_ = utiljson.Unmarshal(o.json, &object.Object) // Compact wrote it.
	return object
}

// Public returns a copy of the object that templates and routes may see: a Secret has no data.
func (o *Object) Public() *unstructured.Unstructured {
	object := o.Decode()
	if isSecret(object) {
		delete(object.Object, "data")
		// The mark's hash is of the data, and would let a weak password be guessed.
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", render.AnnotationMark)
	}
	return object
}

var salt = rand.Text()

// Conceal returns the object, or for a Secret a copy with digests for values: enough to notice a change.
func Conceal(object *unstructured.Unstructured) *unstructured.Unstructured {
	data, ok := object.Object["data"].(map[string]any)
	if !ok || !isSecret(object) {
		return object
	}
	digests := make(map[string]any, len(data))
	for key, value := range data {
		digests[key] = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, salt, value)))
	}
	concealed := maps.Clone(object.Object)
	concealed["data"] = digests
	return &unstructured.Unstructured{Object: concealed}
}

func isSecret(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Secret" && object.GetAPIVersion() == "v1"
}
