package upgrade

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/apply"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/test/harness"
)

// A site is the cluster as one test sees it.
type site struct {
	*harness.Cluster
	t *testing.T
}

// kubectl takes its arguments as words, and then any that have spaces.
func (s site) kubectl(words string, more ...string) {
	s.t.Helper()
	_, err := s.Kubectl(s.t, append(strings.Fields(words), more...)...)
	harness.Must(s.t, err)
}

// apply replaces each placeholder in a file of testdata with the value after it.
func (s site) apply(file string, placeholders ...string) {
	s.t.Helper()
	text, err := os.ReadFile(path.Join("testdata", file))
	harness.Must(s.t, err)
	harness.Must(s.t, apply.YAML(s.t.Context(), s.Config, strings.NewReplacer(placeholders...).Replace(string(text))))
}

func (s site) pods(selector string) []corev1.Pod {
	s.t.Helper()
	list, err := s.Kube.CoreV1().Pods(metav1.NamespaceAll).List(s.t.Context(), metav1.ListOptions{LabelSelector: selector})
	harness.Must(s.t, err)
	return list.Items
}

// A census counts pods by the tag of their image and their state, as in "v1 Ready".
type census map[string]int

func (s site) differ(selector string, want census) error {
	got := census{}
	for _, pod := range s.pods(selector) {
		state := string(pod.Status.Phase)
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
				state = "Ready"
			}
		}
		if pod.DeletionTimestamp != nil {
			state = "Terminating"
		}
		_, tag, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
		got[strings.TrimSpace(tag+" "+state)]++
	}
	if !cmp.Equal(got, want) {
		return fmt.Errorf("they are %v", got)
	}
	return nil
}

func (s site) awaitPods(selector string, want census) {
	s.t.Helper()
	s.Eventually(s.t, fmt.Sprintf("the pods of %s are %v", selector, want), func() error { return s.differ(selector, want) })
}

// stored are the kinds that users and Coppice make here. Helm's records are Secrets, one for each revision.
var stored = map[string][]string{
	"v1":                                    {"pods", "services", "configmaps", "secrets", "persistentvolumeclaims"},
	"apps/v1":                               {"deployments", "replicasets", "controllerrevisions"},
	"batch/v1":                              {"jobs"},
	"autoscaling/v2":                        {"horizontalpodautoscalers"},
	"grove.io/v1alpha1":                     {"podcliquesets", "podcliquescalinggroups", "podcliques"},
	"scheduler.grove.io/v1alpha1":           {"podgangs"},
	"orkestra.azure.microsoft.com/v1alpha1": {"applicationgroups"},
	"example.invalid/v1":                    {"notebooks"},
}

// unrelated are the objects that no workload depends on, and that the last release may lack: Kubernetes'
// own, and those that show the controller in which cascade mode a group or a Katalog's resource is deleted.
var unrelated = regexp.MustCompile(`^(configmaps/kube-root-ca\.crt|configmaps/coppice-group-|controllerrevisions/katalog-)`)

// An inventory has objects by RESOURCE/NAME.
type inventory map[string]identity

type identity struct {
	UID      types.UID
	Deleting bool
}

// inventory lists the objects whose RESOURCE/NAME contains the text.
func (s site) inventory(text string) inventory {
	s.t.Helper()
	client, err := metadata.NewForConfig(s.Config)
	harness.Must(s.t, err)
	all := inventory{}
	for apiVersion, resources := range stored {
		for _, resource := range resources {
			gvr := schema.FromAPIVersionAndKind(apiVersion, "").GroupVersion().WithResource(resource)
			list, err := client.Resource(gvr).List(s.t.Context(), metav1.ListOptions{})
			harness.Must(s.t, err)
			for _, object := range list.Items {
				name := resource + "/" + object.Name
				if strings.Contains(name, text) && !unrelated.MatchString(name) && object.Namespace != metav1.NamespaceSystem {
					all[name] = identity{object.UID, object.DeletionTimestamp != nil}
				}
			}
		}
	}
	return all
}

// changed says how the objects differ from an inventory that was taken with the same text.
func (s site) changed(text string, before inventory) error {
	if diff := cmp.Diff(before, s.inventory(text)); diff != "" {
		return fmt.Errorf("objects came or went (-before +after):\n%s", diff)
	}
	return nil
}

// lost names an object of the inventory that is gone, going or replaced.
func (s site) lost(before inventory) error {
	now := s.inventory("")
	for name, was := range before {
		if now[name] != was {
			return fmt.Errorf("%s was %+v, and is %+v", name, was, now[name])
		}
	}
	return nil
}

func (s site) awaitNone(text string) {
	s.t.Helper()
	s.Eventually(s.t, "nothing is left of "+text, func() error { return s.changed(text, inventory{}) })
}

// awaitRest waits until every operator is healthy, has been through its resources, and has nothing to do.
func (s site) awaitRest() {
	s.t.Helper()
	controller, err := s.URL("http", sandbox.Controller)
	harness.Must(s.t, err)
	s.Eventually(s.t, "the operators are at rest", func() error {
		reply, err := process.Get(s.t.Context(), http.DefaultClient, controller+"/katalog")
		if err != nil {
			return err
		}
		var overview oncop.Overview
		harness.Must(s.t, json.Unmarshal(reply, &overview))
		for _, o := range overview.Operators {
			if !o.Healthy || o.TotalReconciles < int64(o.ResourceCount) || o.QueueDepth+o.Workers.Busy > 0 || o.ConsecutiveFails > 0 {
				return fmt.Errorf("one is %+v", o)
			}
		}
		return nil
	})
}
