package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/manager/certs"
	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/workload/settest"
	"coppice.dev/coppice/manifests"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// TestConfiguredController starts and stops controllers itself, so its steps share a
// cluster that has none, and take turns.
func TestConfiguredController(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--without=controller,kube-scheduler")
	for _, step := range []struct {
		name string
		run  func(*testing.T, *harness.Cluster)
	}{
		{"the client keys shape requests", testClientKeys},
		{"auto certificates are made, shared and rotated", testAutoCertificates},
		{"manual certificates are reloaded", testManualCertificates},
		{"the authorizer guards only what is ours", testAuthorizer},
		{"each key has its effect", testConfigurationKeys},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, c) })
	}
}

func testAutoCertificates(t *testing.T, c *harness.Cluster) {
	const config = "leaderElection: {enabled: true, retryPeriod: 200ms}"
	leader := newReplica(t, c, config, "secretName: our-cert")
	leader.start()
	standby := newReplica(t, c, config, "secretName: our-cert")
	standby.start()
	// The configurations arrive after the certificate, with an address that it lacks.
	standby.answerWebhooks(nil)

	secrets := c.Kube.CoreV1().Secrets(manifests.Namespace)
	awaitServed := func(what string, stale []byte, replicas ...*controllerReplica) (secret *corev1.Secret) {
		t.Helper()
		c.Eventually(t, what, func() (err error) {
			if secret, err = secrets.Get(t.Context(), "our-cert", metav1.GetOptions{}); err != nil {
				return err
			}
			if bytes.Equal(secret.Data[corev1.TLSCertKey], stale) {
				return errors.New("the Secret has not changed")
			}
			for _, replica := range replicas {
				err = errors.Join(err, replica.presents(secret.Data))
			}
			return errors.Join(err, sandbox.ProbeWebhooks(t.Context(), c.Config))
		})
		return secret
	}
	secret := awaitServed("both replicas serve the Secret's certificate", nil, leader, standby)

	var err error
	secret.Data, err = certs.Renew(nil, []string{"127.0.0.1", "coppice-webhooks.coppice-system.svc"}, time.Now().AddDate(0, -11, 0))
	harness.Must(t, err)
	_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
	harness.Must(t, err)
	rotated := awaitServed("an ageing certificate is rotated", secret.Data[corev1.TLSCertKey], leader, standby)
	if !bytes.Equal(rotated.Data[certs.BundleKey], secret.Data[certs.BundleKey]) {
		t.Error("the rotation replaced a sound authority")
	}

	leader.stop()
	harness.Must(t, secrets.Delete(t.Context(), "our-cert", metav1.DeleteOptions{}))
	awaitServed("the next leader replaces a lost Secret", rotated.Data[corev1.TLSCertKey], standby)
	if logs := leader.log() + standby.log(); strings.Contains(logs, "PRIVATE KEY") {
		t.Error("a key was logged")
	}
}

func testManualCertificates(t *testing.T, c *harness.Cluster) {
	dir := t.TempDir()
	provide := func() map[string][]byte {
		data, err := certs.Renew(nil, []string{"127.0.0.1"}, time.Now())
		harness.Must(t, err)
		for _, file := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
			harness.Must(t, os.WriteFile(filepath.Join(dir, file), data[file], 0o600))
		}
		return data
	}
	first := provide()
	replica := newReplica(t, c, "", "certProvisionMode: manual, secretName: unused, serverCertDir: "+dir)
	replica.start()
	replica.answerWebhooks(first[certs.BundleKey])

	second := provide()
	c.Eventually(t, "the new files are served", func() error { return replica.presents(second) })
	if _, err := c.Kube.CoreV1().Secrets(manifests.Namespace).Get(t.Context(), "unused", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("getting the Secret: %v, want none to have been made", err)
	}
}

// presents checks that the webhook server has the certificate in a Secret's data.
func (r *controllerReplica) presents(data map[string][]byte) error {
	want, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(data[certs.BundleKey])
	connection, err := tls.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", r.webhooks), &tls.Config{RootCAs: roots})
	if err != nil {
		return err
	}
	if !connection.ConnectionState().PeerCertificates[0].Equal(want.Leaf) {
		err = errors.New("it serves another certificate")
	}
	return errors.Join(err, connection.Close())
}

func testAuthorizer(t *testing.T, c *harness.Cluster) {
	const friend = "system:serviceaccount:other:friend"
	replica := newReplica(t, c, "authorizer: {enabled: true, exemptServiceAccountUserNames: ['"+friend+"']}", "")
	replica.start()
	replica.answerService()
	w := newWorkspace(t, c, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 1), settest.Clique("b", 1)).Group("g", 1, 1, "", "b"))
	w.awaitAvailable("s") // So the controller, the scheduler and the kubelet are not hindered.

	// label tries to edit an object, without doing so.
	label := func(user, path, key string) error {
		config := rest.CopyConfig(c.Config)
		config.Impersonate, config.WarningHandler = rest.ImpersonationConfig{UserName: user, Groups: []string{"system:masters"}}, rest.NoWarnings{}
		return kubernetes.NewForConfigOrDie(config).RESTClient().Patch(types.MergePatchType).AbsPath(fmt.Sprintf(path, "namespaces/"+w.ns)).
			Param("dryRun", metav1.DryRunAll).Body(fmt.Appendf(nil, `{"metadata": {"labels": {%q: "edited"}}}`, key)).Do(t.Context()).Error()
	}
	wantGuarded := func(what string, err error) {
		t.Helper()
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `managed through PodCliqueSet "s"`) {
			t.Errorf("%s: got %v, want it refused", what, err)
		}
	}
	const clique, service = "/apis/grove.io/v1alpha1/%s/podcliques/s-0-a", "/api/v1/%s/services/s-0"
	pod := "/api/v1/%s/pods/" + w.pod("s-0-g-0-b-0").Name
	for _, path := range []string{clique, service, pod, "/apis/grove.io/v1alpha1/%s/podcliquescalinggroups/s-0-g", "/apis/scheduler.grove.io/v1alpha1/%s/podgangs/s-0"} {
		for _, key := range []string{"team", grovev1.LabelManagedBy, grovev1.LabelPartOf} {
			wantGuarded("changing "+key+" of "+path, label("user", path, key))
		}
		harness.Must(t, label(friend, path, "team"))
	}
	cliques := w.Coppice.GroveV1alpha1().PodCliques(w.ns)
	wantGuarded("deleting all cliques", cliques.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	extra := &grovev1.PodClique{Spec: grovev1.PodCliqueSpec{PodSpec: harness.PodSpec(0)}}
	extra.Name, extra.Labels = "extra", map[string]string{grovev1.LabelManagedBy: grovev1.ManagedBy, grovev1.LabelPartOf: "s"}
	_, err := cliques.Create(t.Context(), extra, metav1.CreateOptions{})
	wantGuarded("adding a clique", err)
	extra.Labels[grovev1.LabelPartOf] = "gone"
	_, err = cliques.Create(t.Context(), extra, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	harness.Must(t, err)

	harness.Must(t, w.Kube.CoreV1().Pods(w.ns).Delete(t.Context(), w.pod("s-0-a-0").Name, metav1.DeleteOptions{}))
	w.scale("pclq/s-0-a", 2)
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-g-0-b-0")
	w.kubectl("annotate", "pcs/s", "grove.io/disable-managed-resource-protection=true")
	harness.Must(t, label("user", clique, "team"))

	replica.stop()
	if err := label("user", service, "team"); err == nil {
		t.Error("the authorizer does not fail closed")
	}
	stillWorksWhileDown(w)
	harness.Must(t, label("user", pod, "team"))
	harness.Must(t, label("user", "/api/v1/%s/services/theirs", "team"))

	// Turning the key off takes the authorizer out, so it cannot fail at all.
	replica = newReplica(t, c, "", "")
	replica.start()
	replica.stop()
	c.Eventually(t, "the authorizer is gone", func() error { return label("user", service, "team") })
}

// stillWorksWhileDown does what must need no webhook.
func stillWorksWhileDown(w *workspace) {
	ctx, sets := w.t.Context(), w.Coppice.GroveV1alpha1().PodCliqueSets(w.ns)
	_, err := w.Kube.CoreV1().Pods(w.ns).Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}, Spec: harness.PodSpec(0)}, metav1.CreateOptions{})
	harness.Must(w.t, err)
	w.kubectl("label", "pod/theirs", "team=a")
	w.kubectl("create", "service", "clusterip", "theirs", "--tcp=80")
	w.scale("pcs/s", 2)
	w.kubectl("label", "pcs/s", "team=a")
	if _, err := sets.Patch(ctx, "s", types.MergePatchType, []byte(`{"spec": {"template": {"terminationDelay": "1h"}}}`), metav1.PatchOptions{}); err == nil {
		w.t.Error("a set's spec changed unchecked")
	}
}
