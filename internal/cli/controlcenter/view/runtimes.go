package view

import (
	"cmp"
	"slices"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/pkg/topology"
)

// Runtime is a process that runs operators.
type Runtime struct {
	// Source says where it was looked for.
	Source string `json:"source"`
	// Problem says why there is no word from it.
	Problem   string     `json:"problem,omitempty"`
	Name      string     `json:"name,omitempty"`
	Version   string     `json:"version,omitempty"`
	Leader    bool       `json:"leader"`
	Operators []Operator `json:"operators,omitempty"`
}

// Operator is a built-in controller or a Katalog's.
type Operator struct {
	Name       string      `json:"name"`
	Katalog    string      `json:"katalog,omitempty"`
	State      oncop.State `json:"state"`
	Reason     string      `json:"reason,omitempty"`
	Queued     int         `json:"queued"`
	QueueLimit int         `json:"queueLimit,omitempty"`
	Workers    int         `json:"workers"`
	Busy       int         `json:"busy"`
	Scaled     bool        `json:"scaled,omitempty"`
	Reconciles int64       `json:"reconciles"`
	// Errors is the percentage of reconciles that failed.
	Errors float64 `json:"errors"`
}

// SummarizeRuntime puts degraded operators first. It leaves out the uptimes,
// which would make every reply differ from the last.
func SummarizeRuntime(source string, overview *oncop.Overview) Runtime {
	runtime := Runtime{Source: source, Name: overview.Name, Version: overview.Version, Leader: overview.Leader}
	for _, o := range overview.Operators {
		operator := Operator{
			Name: o.Name, Katalog: o.Katalog, State: o.State, Reason: o.Reason,
			Queued: o.Queue.Depth, QueueLimit: o.Queue.Limit,
			Workers: o.Workers.Current, Busy: o.Workers.Busy, Scaled: o.Autoscaler.Active,
			Reconciles: o.TotalReconciles, Errors: o.Metrics.ErrorRatePercent,
		}
		if o.State == oncop.Degraded {
			operator.Reason = cmp.Or(o.Reason, o.LastError)
		}
		runtime.Operators = append(runtime.Operators, operator)
	}
	slices.SortFunc(runtime.Operators, func(a, b Operator) int {
		return cmp.Or(trueFirst(a.State == oncop.Degraded, b.State == oncop.Degraded), topology.CompareNames(a.Name, b.Name))
	})
	return runtime
}
