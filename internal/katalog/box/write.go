package box

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/katalog/kinds"
	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/katalog/shorthand"
	"coppice.dev/coppice/internal/manager/operator"
)

const fieldManager = "coppice-katalog"

// noVersion is a resource version that no object has, as etcd's first write is its second
// revision. The API server ignores it when an apply creates, and reports a conflict otherwise.
const noVersion = "1"

type digest [16]byte

func digestOf(value any) digest {
	data, _ := json.Marshal(value) // It has only JSON's values.
	sum := sha256.Sum256(data)
	return digest(sum[:16])
}

// patch makes the stored resource like next, unless it has changed meanwhile.
func (p *pass) patch(ctx context.Context, next *unstructured.Unstructured, subresource ...string) error {
	if reflect.DeepEqual(p.stored.Object, next.Object) {
		return nil
	}
	// Without a version before, the patch has the one after, as a precondition.
	before := p.stored.DeepCopy()
	before.SetResourceVersion("")
	from, fromErr := json.Marshal(before.Object)
	to, toErr := json.Marshal(next.Object)
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err := errors.Join(fromErr, toErr, err); err != nil || p.memo.futile == digestOf(patch) {
		return err
	}
	client := p.runtime.kinds.Client.Resource(p.api.Resource).Namespace(p.cached.Namespace)
	written, err := client.Patch(ctx, p.cached.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}, subresource...)
	if apierrors.IsNotFound(err) {
		return errGone
	} else if err != nil {
		return fmt.Errorf("update the resource: %w", err)
	}
	if written.GetResourceVersion() == p.stored.GetResourceVersion() {
		// Either the API server undid it, or it removed the last finalizer.
		p.memo.futile = digestOf(patch)
		return nil
	}
	p.noteWrite(ctx, p.resources, written)
	compact, err := kinds.Compact(written)
	p.stored = compact.Public()
	return err
}

func (p *pass) noteWrite(ctx context.Context, kind *kinds.Kind, written *unstructured.Unstructured) {
	p.wrote = true
	klog.FromContext(ctx).V(4).Info("Wrote", "kind", kind.GVK.Kind, "object", klog.KObj(written))
	operator.ExpectWrite(ctx, kind.Informer.GetStore(), written)
}

func (p *pass) client(key render.Key) (dynamic.ResourceInterface, error) {
	api, err := p.children[key.GVK].API()
	if err != nil {
		return nil, err
	}
	return p.runtime.kinds.Client.Resource(api.Resource).Namespace(key.Namespace), nil
}

// apply writes a child. With a UID it only updates that object, and without one it only creates.
func (p *pass) apply(ctx context.Context, child *render.Child, uid types.UID) error {
	client, err := p.client(child.Key)
	if err != nil {
		return err
	}
	if err := p.ensureSentinel(ctx, child.Key, child.Mark); err != nil {
		return err
	}
	object := child.Object()
	if object.SetUID(uid); uid == "" {
		object.SetResourceVersion(noVersion)
	}
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true}
	written, err := client.Apply(ctx, child.Name, object, options)
	if operator.IsUnknownOwner(err) {
		written, err = client.Apply(ctx, child.Name, unblocked(object), options)
	}
	if err != nil {
		return fmt.Errorf("apply %s: %w", child.Key, err)
	}
	if err := p.noteChild(ctx, child.Key, written); err != nil {
		return err
	}
	delete(p.memo.adjusted, child.Key)
	if !child.Repair {
		return nil
	}
	if wanted, live := p.compare(child, p.live[child.Key]); wanted != live {
		if p.memo.adjusted == nil {
			p.memo.adjusted = map[render.Key]digest{}
		}
		p.memo.adjusted[child.Key] = live
	}
	return nil
}

// unblocked takes blockOwnerDeletion off an object. The API server refuses that field while
// it has yet to learn the owner's kind, so a child without it has not drifted.
func unblocked(object *unstructured.Unstructured) *unstructured.Unstructured {
	owners := object.GetOwnerReferences()
	for i := range owners {
		owners[i].BlockOwnerDeletion = nil
	}
	object.SetOwnerReferences(owners)
	return object
}

func (p *pass) noteChild(ctx context.Context, key render.Key, written *unstructured.Unstructured) (err error) {
	if before := p.live[key]; before == nil || before.ResourceVersion != written.GetResourceVersion() {
		p.noteWrite(ctx, p.children[key.GVK], written)
	}
	p.live[key], err = kinds.Compact(written)
	return err
}

// compare returns digests of a child's declared fields, as wanted and as they are.
func (p *pass) compare(child *render.Child, have *kinds.Object) (wanted, live digest) {
	object := kinds.Conceal(unblocked(child.Object())).Object
	fields := p.public(have)
	if child.GVK == shorthand.Secrets.GVK {
		fields = have.Decode().Object // With the digests of its data.
	}
	return digestOf(object), digestOf(render.Declared(object, fields))
}

// remove deletes an object as it was last seen: since then it may have been orphaned.
func (p *pass) remove(ctx context.Context, key render.Key, object metav1.Object, propagation metav1.DeletionPropagation) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	client, err := p.client(key)
	if err != nil {
		return err
	}
	err = client.Delete(ctx, key.Name, metav1.DeleteOptions{
		PropagationPolicy: &propagation,
		Preconditions:     &metav1.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())},
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	p.wrote = true
	klog.FromContext(ctx).V(4).Info("Deleted", "kind", key.GVK.Kind, "object", klog.KObj(object))
	operator.ExpectDeletion(ctx, p.children[key.GVK].Informer.GetStore(), object)
	return nil
}
