package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/test/harness"
)

func TestAReplacementWinsTheFreedSlot(t *testing.T) {
	s := newSite(t, harness.Layout{{2}})
	g := gangOf("g", hosts("w", 2))
	s.run(g)
	s.submit(gangOf("newcomer", hosts("w", 1)))
	s.createPod("single", 8)
	s.awaitReason("newcomer", "InsufficientCapacity", "")

	s.remove("g-w-1")
	s.awaitReason("newcomer", "Reserved", "the room is kept for gang g to replace a lost pod")
	s.awaitPodsSay("single", "the room is kept for gang g to replace a lost pod")
	s.createMember(g, g.roles[0], 1)
	s.awaitBound("g", 2)

	// Once the whole gang has gone, nothing is kept for it.
	s.remove("g")
	s.awaitBound("newcomer", 1)
	s.awaitBound("single", 1)
}

func TestASparePodsRoomIsKeptForItsReplacementOnly(t *testing.T) {
	s := newSite(t, harness.Layout{{2}})
	g := gangOf("g", hosts("w", 2).atLeast(1))
	s.run(g)
	s.submit(gangOf("newcomer", hosts("w", 1)))
	s.awaitReason("newcomer", "InsufficientCapacity", "")

	// As with a controller, the replacement is made while the old pod is on its way out.
	finalizers := func(list string) {
		_, err := s.Kube.CoreV1().Pods(s.ns).Patch(t.Context(), "g-w-1", types.MergePatchType, []byte(`{"metadata":{"finalizers":`+list+`}}`), metav1.PatchOptions{})
		harness.Must(t, err)
	}
	finalizers(`["example.com/slow"]`)
	s.remove("g-w-1")
	s.createMember(g, g.roles[0], 2)
	finalizers("null")
	s.awaitBound("g-w-2", 1)
	s.wantBound("newcomer", 0)

	s.remove("g-w-2")
	s.awaitBound("newcomer", 1)
}

func TestRoomOutlastsAReplacementThatIsDeletedOnItsWay(t *testing.T) {
	t.Parallel()
	// Each creates g-w-2, and returns once that is planned and stuck.
	for name, replace := range map[string]func(*site, *handGang) (resume func()){
		"before its binding": func(s *site, g *handGang) func() {
			pod := s.member(g, g.roles[0], 2)
			s.claimVolume(pod)
			harness.Must(s.t, s.create(pod))
			s.awaitVolumeAskedFor(pod.Name)
			return func() {}
		},
		"during its binding": func(s *site, g *handGang) func() {
			awaitOne, resume := s.delayBindings()
			s.createMember(g, g.roles[0], 2)
			awaitOne()
			return resume
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, harness.Layout{{2}})
			s.createAbsentStorage()
			g := gangOf("g", hosts("w", 2))
			s.run(g)
			s.remove("g-w-1")
			s.awaitReason("g", "WaitingForPods", "")

			resume := replace(s, g)
			s.remove("g-w-2")
			s.submit(gangOf("newcomer", hosts("w", 1)))
			s.awaitPodsSay("newcomer", "newcomer") // So the scheduler has seen the deletion too.
			resume()
			s.awaitReason("newcomer", "Reserved", "the room is kept for gang g to replace a lost pod")
			s.createMember(g, g.roles[0], 3)
			s.awaitBound("g", 2)
		})
	}
}

// delayBindings has the API server sit on the site's bindings until resume is called.
func (s *site) delayBindings() (awaitOne, resume func()) {
	s.t.Helper()
	resumed, resume := context.WithCancel(s.t.Context())
	var probed, delayed atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			return
		}
		if *review.Request.DryRun {
			probed.Store(true)
		} else {
			delayed.Store(true)
			<-resumed.Done()
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.t.Cleanup(server.Close)

	webhooks := s.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err := webhooks.Create(s.t.Context(), &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: s.ns},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:              "delay.example.com",
			NamespaceSelector: metav1.SetAsLabelSelector(map[string]string{corev1.LabelMetadataName: s.ns}),
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/binding"}},
			}},
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
		}},
	}, metav1.CreateOptions{})
	harness.Must(s.t, err)
	s.t.Cleanup(func() { harness.Must(s.t, webhooks.Delete(context.Background(), s.ns, metav1.DeleteOptions{})) })

	s.Eventually(s.t, "the webhook is in force", func() error {
		if err := s.probeBinding(0); !probed.Load() {
			return errors.Join(errors.New("it was not called"), err)
		}
		return nil
	})
	return func() {
		s.Eventually(s.t, "a binding is delayed", func() error {
			if !delayed.Load() {
				return errors.New("none has come")
			}
			return nil
		})
	}, resume
}
