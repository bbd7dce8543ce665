package forecast

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestStill(t *testing.T) {
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			writes.Add(1)
		}
		w.WriteHeader(map[string]int{"pods": http.StatusForbidden, "novelties": http.StatusNotFound, "nodes": http.StatusInternalServerError}[path.Base(r.URL.Path)])
	}))
	defer server.Close()
	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	picture := &still{fail: fail, forbidden: map[string]bool{}}
	client := dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL, WrapTransport: picture.wrap})
	list := func(resource string) error {
		_, err := client.Resource(corev1.SchemeGroupVersion.WithResource(resource)).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		return err
	}

	err := client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Delete(ctx, "victim", metav1.DeleteOptions{})
	if !errors.Is(err, errReadOnly) || writes.Load() > 0 {
		t.Errorf("a delete got %v, and %d writes reached the server", err, writes.Load())
	}
	if err := errors.Join(list("pods"), list("novelties"), context.Cause(ctx)); err != nil || !slices.Equal(picture.unseen(), []string{"pods"}) {
		t.Errorf("lists that are forbidden or unknown got %v, with %v unseen", err, picture.unseen())
	}
	if list("nodes") == nil || ctx.Err() == nil {
		t.Error("a server's failure did not end the forecast")
	}
}
