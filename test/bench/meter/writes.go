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

// readWrites returns the writes since the API server started, and apart from them those of events.
func readWrites(ctx context.Context, cluster *harness.Cluster) (writes Writes, events int, err error) {
	text, err := cluster.Kube.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, 0, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, 0, err
	}
	writes = Writes{}
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if !slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"]) {
			continue
		}
		switch count := int(metric.GetCounter().GetValue()); labels["resource"] {
		case "leases": // They are renewed for ever.
		case "events":
			events += count
		default:
			writes[labels["verb"]+" "+path.Join(labels["resource"], labels["subresource"])] += count
		}
	}
	return writes, events, nil
}

// SettledWrites returns the writes since the API server started, once it has had none, nor any
// event, for the quiet period. Both status and events may come well after what they report.
func SettledWrites(ctx context.Context, cluster *harness.Cluster, quiet time.Duration) (Writes, error) {
	var writes Writes
	total := -1
	err := wait.PollUntilContextTimeout(ctx, quiet, patience, true, func(ctx context.Context) (done bool, err error) {
		var events int
		writes, events, err = readWrites(ctx, cluster)
		done, total = writes.Total()+events == total, writes.Total()+events
		return done, err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the writes to stop: %w", err)
	}
	return writes, nil
}
