package meter

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/wait"

	"coppice.dev/coppice/test/harness"
)

// patience bounds how long writes may go on after a run.
const patience = 3 * time.Minute

// Writes counts the API server's write requests from all clients, refused ones too,
// without those for events and leases. A key is a verb and a resource: "POST pods/binding".
type Writes map[string]int

// Total is the sum over all verbs and resources.
func (w Writes) Total() int {
	total := 0
	for _, count := range w {
		total += count
	}
	return total
}

// Since returns the writes that came after an earlier reading.
func (w Writes) Since(before Writes) Writes {
	added := Writes{}
	for key, count := range w {
		if count > before[key] {
			added[key] = count - before[key]
		}
	}
	return added
}

// ReadWrites returns the writes since the API server started.
func ReadWrites(ctx context.Context, cluster *harness.Cluster) (Writes, error) {
	text, err := cluster.Kube.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	writes := Writes{}
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"]) &&
			!slices.Contains([]string{"events", "leases"}, labels["resource"]) {
			writes[labels["verb"]+" "+path.Join(labels["resource"], labels["subresource"])] += int(metric.GetCounter().GetValue())
		}
	}
	return writes, nil
}

// SettledWrites is ReadWrites once there has been no write for the quiet period.
// Status is often written well after the change that it reports.
func SettledWrites(ctx context.Context, cluster *harness.Cluster, quiet time.Duration) (Writes, error) {
	var writes Writes
	err := wait.PollUntilContextTimeout(ctx, quiet, patience, true, func(ctx context.Context) (done bool, err error) {
		previous := writes
		writes, err = ReadWrites(ctx, cluster)
		return previous != nil && writes.Total() == previous.Total(), err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the writes to stop: %w", err)
	}
	return writes, nil
}
