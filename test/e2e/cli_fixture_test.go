package e2e

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// terminal runs bin/kubectl-coppice in a test's namespace. The tests read its JSON into
// types of their own, so that renaming a field fails them as it would a user's script.
type terminal struct {
	*site
	w     *workspace
	flags []string
}

func newTerminal(t *testing.T, layout harness.Layout, edits ...func(*corev1.Node)) *terminal {
	t.Helper()
	return terminalAt(newSite(t, layout, edits...))
}

func terminalAt(s *site) *terminal {
	return &terminal{site: s, w: &workspace{Cluster: s.Cluster, t: s.t, ns: s.ns, pool: s.pool}, flags: []string{"--namespace", s.ns}}
}

// asTenant returns the terminal of a user who has a built-in role in the namespace, and no other right.
func (term *terminal) asTenant(role string) *terminal {
	term.t.Helper()
	user := term.ns + "-" + role
	term.w.kubectl("create", "rolebinding", user, "--clusterrole", role, "--user", user)
	term.Eventually(term.t, "the role applies", func() error {
		_, err := term.Kubectl(term.t, "auth", "can-i", "list", "podgangs.scheduler.grove.io", "--namespace", term.ns, "--as", user)
		return err
	})
	return &terminal{term.site, term.w, []string{"--namespace", term.ns, "--as", user}}
}

func (term *terminal) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(term.t.Context(), harness.Binary("kubectl-coppice"), append(args, term.flags...)...)
	cmd.Dir, cmd.Env = harness.Root(), append(cmd.Environ(), "KUBECONFIG="+term.Dir.Kubeconfig())
	return cmd
}

// pipe gives a command some input, and returns its output and then its errors, once it has ended with this code.
func (term *terminal) pipe(input string, code int, args ...string) string {
	term.t.Helper()
	var stderr strings.Builder
	cmd := term.command(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		term.t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code || code == 0 && stderr.Len() > 0 {
		term.t.Fatalf("%v ended with %d, want %d:\n%s%s", args, got, code, stdout, &stderr)
	}
	return string(stdout) + stderr.String()
}

func (term *terminal) coppice(args ...string) string {
	term.t.Helper()
	return term.pipe("", 0, args...)
}

// wantText looks for phrases, taking any run of spaces for one.
func (term *terminal) wantText(text string, phrases ...string) {
	term.t.Helper()
	squeezed := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if !strings.Contains(squeezed, phrase) {
			term.t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func wantSame[T any](term *terminal, what string, want, got T) {
	term.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		term.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func fromJSON[T any](term *terminal, text string) (value T) {
	term.t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		term.t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func (term *terminal) manifestOf(objects ...runtime.Object) (manifest string) {
	term.t.Helper()
	for _, object := range objects {
		data, err := yaml.Marshal(object)
		harness.Must(term.t, err)
		manifest += "---\n" + string(data)
	}
	return manifest
}

func (term *terminal) setManifest(builder *settest.SetBuilder) string {
	set := builder.Build()
	set.APIVersion, set.Kind, set.Namespace, set.UID = grovev1.SchemeGroupVersion.String(), "PodCliqueSet", "", ""
	for i := range set.Spec.Template.Cliques {
		term.pool.Confine(&set.Spec.Template.Cliques[i].Spec.PodSpec)
	}
	return term.manifestOf(set)
}

// jobManifest has pods that each take a host, unless an edit says otherwise.
func (term *terminal) jobManifest(name string, pods int32, edits ...func(*corev1.Pod)) string {
	template, _ := term.template(name, edits...)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return term.manifestOf(&batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: batchv1.JobSpec{Parallelism: &pods, Completions: &pods, Template: template},
	})
}

func (term *terminal) limitGPUs(n string) {
	term.t.Helper()
	term.w.kubectl("create", "quota", "gpus", "--hard=requests.nvidia.com/gpu="+n)
	term.w.kubectl("wait", "quota/gpus", "--for=jsonpath={.status.used}", "--timeout=90s")
}
