// Package computedomain is the client of NVIDIA's ComputeDomains.
package computedomain

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/nvidia"
)

// Client reaches ComputeDomains.
type Client struct {
	rest       rest.Interface
	parameters runtime.ParameterCodec
}

// NewClient returns a client.
func NewClient(config *rest.Config) (*Client, error) {
	scheme, version := runtime.NewScheme(), nvidia.ComputeDomains.GroupVersion()
	scheme.AddKnownTypes(version, &nvidia.ComputeDomain{}, &nvidia.ComputeDomainList{})
	metav1.AddToGroupVersion(scheme, version)

	config = rest.CopyConfig(config)
	config.QPS = -1 // there are few, and their callers are paced by other writes
	config.GroupVersion, config.APIPath = &version, "/apis"
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for ComputeDomains: %w", err)
	}
	return &Client{client, runtime.NewParameterCodec(scheme)}, nil
}

// In returns the client for one namespace.
func (c *Client) In(namespace string) *gentype.ClientWithList[*nvidia.ComputeDomain, *nvidia.ComputeDomainList] {
	return gentype.NewClientWithList(nvidia.ComputeDomains.Resource, c.rest, c.parameters, namespace,
		func() *nvidia.ComputeDomain { return &nvidia.ComputeDomain{} }, func() *nvidia.ComputeDomainList { return &nvidia.ComputeDomainList{} })
}

// Informer returns an informer of the ComputeDomains that narrow selects, in all namespaces.
func (c *Client) Informer(indexers cache.Indexers, narrow func(*metav1.ListOptions)) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformer(cache.NewFilteredListWatchFromClient(c.rest, nvidia.ComputeDomains.Resource, metav1.NamespaceAll, narrow), &nvidia.ComputeDomain{}, 0, indexers)
}
