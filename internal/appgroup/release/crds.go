package release

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"

	"coppice.dev/coppice/internal/appgroup/split"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// discoveryPoll paces the wait for a new kind. Discovery cannot be watched.
const discoveryPoll = 20 * time.Millisecond

// RefreshCRDs does for a release that needs no upgrade what an upgrade would do with crds/.
func (r *Release) RefreshCRDs(ctx context.Context, part *split.Part, options *orkestrav1.Upgrade) error {
	return r.client.applyCRDs(ctx, part.CRDs, options.CRDs, options.Timeout.Duration)
}

// applyCRDs writes the files of crds/ and waits until their kinds are served. Helm would
// do so only on install, and would overwrite those that exist.
func (c *Client) applyCRDs(ctx context.Context, files [][]byte, policy orkestrav1.CRDsPolicy, timeout time.Duration) error {
	if policy == orkestrav1.CRDsSkip || len(files) == 0 {
		return nil
	}
	crds, err := decodeCRDs(files)
	if err != nil {
		return err
	}
	client, err := apiextensions.NewForConfig(c.server)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := writeCRD(ctx, client.CustomResourceDefinitions(), crd, policy); err != nil {
			return fmt.Errorf("write the CRD %s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		err := wait.PollUntilContextTimeout(ctx, discoveryPoll, timeout, true, func(ctx context.Context) (bool, error) {
			live, err := client.CustomResourceDefinitions().Get(ctx, crd.Name, metav1.GetOptions{})
			if err != nil || !apihelpers.IsCRDConditionTrue(live, apiextensionsv1.Established) {
				return false, err
			}
			return c.serves(live)
		})
		if err != nil {
			return fmt.Errorf("wait for the CRD %s: %w", crd.Name, err)
		}
	}
	return nil
}

func decodeCRDs(files [][]byte) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	wanted := apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	for _, file := range files {
		for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(file), len(file)); ; {
			var crd *apiextensionsv1.CustomResourceDefinition
			if err := decoder.Decode(&crd); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("read crds/: %w", err)
			}
			if crd == nil {
				continue
			}
			if crd.GroupVersionKind() != wanted {
				return nil, fmt.Errorf("crds/ holds a %s %s, but may hold only CRDs of %s: move it to templates/, or set install.crds to Skip",
					crd.APIVersion, crd.Kind, wanted.GroupVersion())
			}
			crds = append(crds, crd)
		}
	}
	return crds, nil
}

func writeCRD(ctx context.Context, client apiextensions.CustomResourceDefinitionInterface, crd *apiextensionsv1.CustomResourceDefinition, policy orkestrav1.CRDsPolicy) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		// Asking first lets an account without the right to create use a CRD that exists.
		live, err := client.Get(ctx, crd.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = client.Create(ctx, crd, metav1.CreateOptions{FieldManager: fieldManager})
			return err
		}
		if err != nil || policy != orkestrav1.CRDsCreateReplace {
			return err
		}
		replacement := crd.DeepCopy()
		replacement.ResourceVersion, replacement.Finalizers = live.ResourceVersion, live.Finalizers
		_, err = client.Update(ctx, replacement, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	})
}

// serves reports whether discovery, which lags behind a CRD's condition, lists its kind.
func (c *Client) serves(crd *apiextensionsv1.CustomResourceDefinition) (bool, error) {
	capabilities, err := c.discoverCapabilities()
	if err != nil {
		return false, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Served && !capabilities.APIVersions.Has(crd.Spec.Group+"/"+version.Name+"/"+crd.Spec.Names.Kind) {
			return false, nil
		}
	}
	return true, nil
}
