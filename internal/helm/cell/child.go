package cell

import (
	"encoding/json"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
)

const (
	childVariable   = "COPPICE_CHART_CELL"
	exitOutOfMemory = 3
)

// A job is answered with the number of bytes that it rendered.
type job struct {
	Tree         tree
	Values       map[string]any
	Identity     common.ReleaseOptions
	Capabilities *common.Capabilities
}

// tree is a chart with the subcharts that its own JSON leaves out.
type tree struct {
	Chart     *chart.Chart
	Subcharts []tree
}

func treeOf(c *chart.Chart) tree {
	t := tree{Chart: c}
	for _, subchart := range c.Dependencies() {
		t.Subcharts = append(t.Subcharts, treeOf(subchart))
	}
	return t
}

func (t tree) assemble() *chart.Chart {
	for _, subchart := range t.Subcharts {
		t.Chart.AddDependency(subchart.assemble())
	}
	return t.Chart
}

// The child never reaches main, so programs that embed the controller need no hook for it.
func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	debug.SetMemoryLimit(maxMemory * 3 / 4) // Garbage does not count.
	go watch(os.Getppid())
	for jobs, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var j job
		if jobs.Decode(&j) != nil || answers.Encode(j.render()) != nil {
			os.Exit(0)
		}
	}
}

// watch ends the process when it is over its memory or has lost its parent. It sees a
// huge allocation as soon as that is mapped, and so before much of it has been filled.
func watch(parent int) {
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(2 * time.Millisecond) {
		if metrics.Read(held); held[0].Value.Uint64()-held[1].Value.Uint64() > maxMemory || os.Getppid() != parent {
			os.Exit(exitOutOfMemory)
		}
	}
}

// render leaves errors to the caller's own rendering, which has the cluster to look things up in.
func (j *job) render() (output int) {
	loaded := j.Tree.assemble()
	if chartutil.ProcessDependencies(loaded, j.Values) != nil {
		return 0
	}
	const skipSchemas = true
	scope, err := util.ToRenderValuesWithSchemaValidation(loaded, j.Values, j.Identity, j.Capabilities, skipSchemas)
	if err != nil {
		return 0
	}
	files, _ := engine.Render(loaded, scope)
	for _, text := range files {
		output += len(text)
	}
	return output
}
