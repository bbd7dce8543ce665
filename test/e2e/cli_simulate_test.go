package e2e

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/test/harness"
)

// tracedJob takes whole hosts in one rack. Its times are seconds.
type tracedJob struct {
	name                              string
	submit, duration, declared, hosts int
}

func TestSimulateStartsJobsInTheSchedulersOrder(t *testing.T) {
	term := newTerminal(t, harness.Layout{{3}})
	trace := []tracedJob{
		{name: "early", submit: 0, duration: 3000, declared: 3600, hosts: 2},
		{name: "large", submit: 60, duration: 600, declared: 900, hosts: 3},
		{name: "long", submit: 120, duration: 5000, declared: 5400, hosts: 1},
		{name: "short", submit: 180, duration: 1200, declared: 1800, hosts: 1},
	}
	live := (&liveReplay{site: term.site}).run(trace)
	wantSame(term, "the scheduler's order", []string{"early", "short", "large", "long"}, live)
	wantSame(term, "the order on generated hosts", live, term.simulate(trace, "--hosts", "3"))
	wantSame(term, "the order on the cluster's nodes", live, term.simulate(trace, "--selector", harness.PoolKey+"="+term.pool.Name))
}

// simulate returns the order of starts.
func (term *terminal) simulate(trace []tracedJob, flags ...string) (order []string) {
	term.t.Helper()
	var text strings.Builder
	text.WriteString("name,submit,duration,declared,pods,gpus,pack\n")
	for _, job := range trace {
		fmt.Fprintf(&text, "%s,%d,%d,%d,%d,8,rack\n", job.name, job.submit, job.duration, job.declared, job.hosts)
	}
	dir := term.t.TempDir()
	in, out := filepath.Join(dir, "trace.csv"), filepath.Join(dir, "runs.csv")
	harness.Must(term.t, os.WriteFile(in, []byte(text.String()), 0o600))
	term.wantText(term.coppice(append([]string{"simulate", "--trace", in, "--runs", out}, flags...)...), "4 jobs on 3 hosts with 24 GPUs")

	data, err := os.ReadFile(out)
	harness.Must(term.t, err)
	runs, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	harness.Must(term.t, err)
	for _, run := range runs[1:] {
		order = append(order, run[0])
	}
	return order
}

// liveReplay submits and ends a trace's jobs on the sandbox, and skips the time in between.
type liveReplay struct {
	*site
	now     int
	waiting []tracedJob
	running []liveRun
	order   []string
}

type liveRun struct {
	name string
	ends int
}

// run returns the order of starts.
func (r *liveReplay) run(trace []tracedJob) []string {
	for step := 0; len(trace)+len(r.waiting) > 0; step++ {
		slices.SortFunc(r.running, func(a, b liveRun) int { return cmp.Compare(a.ends, b.ends) })
		if len(r.running) == 0 || len(trace) > 0 && trace[0].submit < r.running[0].ends {
			r.now = trace[0].submit
			r.arrive(trace[0])
			trace = trace[1:]
		} else {
			r.now = r.running[0].ends
			r.finish(r.running[0].name)
			r.running = r.running[1:]
		}
		// Room is offered in order, so all who wait have had their offer once a newer pod is bound.
		marker := fmt.Sprint("marker-", step)
		r.createPod(marker, 0)
		r.awaitBound(marker, 1)
		r.Eventually(r.t, "each job has started or says why not", r.noteStarts)
	}
	return r.order
}

func (r *liveReplay) arrive(job tracedJob) {
	r.waiting = append(r.waiting, job)
	r.submit(gangOf(job.name, hosts("w", job.hosts).with(func(pod *corev1.Pod) {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, podgang.AnnotationRuntime, fmt.Sprint(job.declared, "s"))
	})).in(fleet.RackLabel))
}

func (r *liveReplay) finish(name string) {
	for _, pod := range r.podsNamed(name) {
		r.Stage(r.t, &pod, fleet.Succeeded)
	}
	r.Eventually(r.t, name+" has ended", func() error {
		if slices.ContainsFunc(r.podsNamed(name), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodSucceeded }) {
			return errors.New("a pod has not")
		}
		return nil
	})
}

func (r *liveReplay) noteStarts() error {
	for _, job := range slices.Clone(r.waiting) {
		if r.hasBound(job.name, job.hosts) == nil {
			r.order, r.running = append(r.order, job.name), append(r.running, liveRun{job.name, r.now + job.duration})
			r.waiting = slices.DeleteFunc(r.waiting, func(other tracedJob) bool { return other == job })
			continue
		}
		gang, err := r.Coppice.SchedulerV1alpha1().PodGangs(r.ns).Get(r.t.Context(), job.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		c := meta.FindStatusCondition(gang.Status.Conditions, schedulerv1.ConditionScheduled)
		if c == nil || c.Reason != string(podgang.InsufficientCapacity) && c.Reason != string(podgang.Reserved) {
			return fmt.Errorf("%s says %+v", job.name, c)
		}
	}
	if len(r.running) == 0 {
		return errors.New("the hosts are idle")
	}
	return nil
}
