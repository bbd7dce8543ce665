package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	prommodel "github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

// scrape returns the samples on one of a sandbox's listeners.
func scrape(c *harness.Cluster, scheme, listener string) (prommodel.Vector, error) {
	state, err := c.Dir.Load()
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	response, err := client.Get(fmt.Sprintf("%s://127.0.0.1:%d/metrics", scheme, state.Ports[listener]))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("scraping %s: %s", listener, response.Status)
	}
	decoder := expfmt.SampleDecoder{Dec: expfmt.NewDecoder(response.Body, expfmt.ResponseFormat(response.Header)), Opts: &expfmt.DecodeOptions{}}
	var all prommodel.Vector
	for {
		var family prommodel.Vector
		if err := decoder.Decode(&family); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, family...)
	}
}

// readings are values by series, which are written as Prometheus prints them.
type readings map[string]float64

// awaitMetrics waits for one scrape of the scheduler to have these values, and returns all of it.
func (s *site) awaitMetrics(what string, want readings) readings {
	s.t.Helper()
	var got readings
	s.Eventually(s.t, "the metrics show "+what, func() error {
		samples, err := scrape(s.Cluster, "https", "scheduler")
		if err != nil {
			return err
		}
		got = readings{}
		for _, sample := range samples {
			got[sample.Metric.String()] = float64(sample.Value)
		}
		for series, value := range want {
			if actual, ok := got[series]; !ok || actual != value {
				err = errors.Join(err, fmt.Errorf("%s is %v (present: %t), want %v", series, actual, ok, value))
			}
		}
		return err
	})
	return got
}

func pendingFor(reason string) string { return fmt.Sprintf("coppice_pending_gangs{reason=%q}", reason) }

func gpusAt(level, metric string) string {
	return fmt.Sprintf(`coppice_topology_%s{level=%q, resource="nvidia.com/gpu"}`, metric, level)
}

// The cluster is private because the metrics count every test's gangs and nodes.
func TestMetricsFollowGangs(t *testing.T) {
	t.Parallel()
	const placements = "coppice_gang_placement_duration_seconds_count"
	// A site has one more host, in a block of its own, that stays idle.
	s := siteIn(t, harness.Private(t, "--without=kube-scheduler"), harness.Layout{{2, 2}})
	s.awaitMetrics("an idle cluster", readings{
		pendingFor("Fragmented"): 0, placements: 0,
		gpusAt("rack", "free_devices"): 40, gpusAt("rack", "largest_free_devices"): 16, gpusAt("rack", "fragmentation_ratio"): 0,
	})

	s.fill(0)
	s.createPod("half", 4, s.onHost(2))
	s.awaitMetrics("two partly used racks", readings{
		gpusAt("rack", "free_devices"): 28, gpusAt("rack", "largest_free_devices"): 12,
		gpusAt("rack", "fragmentation_ratio"): 20.0 / 28, gpusAt("host", "fragmentation_ratio"): 4.0 / 28,
	})

	s.submit(gangOf("pair", hosts("w", 2)).in(fleet.RackLabel), gangOf("short", hosts("w", 1).atLeast(2)))
	got := s.awaitMetrics("two pending gangs", readings{pendingFor("Fragmented"): 1, pendingFor("WaitingForPods"): 1, placements: 0})
	waited := got[`coppice_pending_gang_longest_wait_seconds{reason="Fragmented"}`]
	if failed := got[`coppice_gang_planning_duration_seconds_count{result="impossible", search="loop"}`]; waited <= 0 || failed == 0 {
		t.Errorf("the gang has waited %vs and been planned %v times, want some of both", waited, failed)
	}

	s.remove("filler")
	got = s.awaitMetrics("a placed gang", readings{
		pendingFor("Fragmented"): 0, placements: 1, `coppice_pending_gang_longest_wait_seconds{reason="Fragmented"}`: 0,
		`coppice_gang_planning_duration_seconds_count{result="placed", search="loop"}`: 1, "coppice_preempted_pods_total": 0,
	})
	// It waited for room while the other gang's reason took a second to show.
	if took := got["coppice_gang_placement_duration_seconds_sum"]; took < 0.5 {
		t.Errorf("placing took %vs, which leaves out the wait for room", took)
	}

	s.run(gangOf("urgent", hosts("w", 3).with(s.priority(10, corev1.PreemptLowerPriority))))
	s.awaitMetrics("a preemption", readings{"coppice_preempted_gangs_total": 1, "coppice_preempted_pods_total": 2, pendingFor("Preempting"): 0, placements: 2})

	s.patchNode(2, `{"spec":{"unschedulable":true}}`)
	s.awaitMetrics("nothing free on a cordoned host", readings{gpusAt("host", "free_devices"): 8, gpusAt("host", "fragmentation_ratio"): 0})

	// A gang with its minimum is placed, however many more pods it has.
	s.remove("urgent")
	s.submit(gangOf("elastic", hosts("w", 4).atLeast(3)))
	s.awaitPodsSay("elastic", "beyond it")
	s.awaitMetrics("no pending surplus", readings{pendingFor("InsufficientCapacity"): 0, placements: 3})

	allow := s.refuseBinding(0)
	s.remove("elastic")
	s.submit(gangOf("refused", hosts("w", 3)))
	s.awaitMetrics("a refused binding", readings{pendingFor("BindFailed"): 1})
	allow()
	if got := s.awaitMetrics("its repair", readings{placements: 4}); got[`coppice_gang_plan_failures_total{reason="BindFailed"}`] == 0 {
		t.Error("no plan is counted as failed")
	}
}

func TestMetricsCountDRADevices(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{2}})
	s.run(gangOf("g", hosts("w", 1).of(0).with(s.gpusEach(3))))
	// The class matches other tests' devices too, so only a bound on the ratio is certain.
	series := fmt.Sprintf(`coppice_topology_fragmentation_ratio{level="host", resource="deviceclass.resource.kubernetes.io/%s"}`, s.ns)
	if ratio := s.awaitMetrics("anything", nil)[series]; ratio <= 0 {
		t.Errorf("%s is %v, though a host has one of its four devices left", series, ratio)
	}
}

func TestAStandbySchedulerHasNoMetricsOfOurs(t *testing.T) {
	t.Parallel()
	// Its ServiceAccount has no Lease in this namespace, so it never leads.
	c := harness.Private(t, "--nodes=1", "--without=kube-scheduler,controller",
		"--arg=scheduler=--leader-elect=true", "--arg=scheduler=--leader-elect-resource-namespace=nowhere")
	var samples prommodel.Vector
	c.Eventually(t, "the scheduler has tried to lead", func() (err error) {
		if samples, err = scrape(c, "https", "scheduler"); err != nil {
			return err
		}
		if !slices.ContainsFunc(samples, func(s *prommodel.Sample) bool { return s.Metric["code"] == "403" }) {
			return errors.New("none of its requests has been refused")
		}
		return nil
	})
	for _, sample := range samples {
		if strings.HasPrefix(string(sample.Metric[prommodel.MetricNameLabel]), "coppice_") {
			t.Errorf("a standby reports %s", sample)
		}
	}
}
