// Package oncop is the /katalog protocol: what each route replies, and the client by
// which one operator reads another's process. The names of fields are Orkestra's.
package oncop

import "time"

// State is an operator's health in a word.
type State string

// Values of State.
const (
	// Pending operators have not started, or are paused. Reason says what they wait for.
	Pending State = "pending"
	Healthy State = "healthy"
	// Degraded operators have failed too many times in a row.
	Degraded State = "degraded"
)

// Overview is the reply of /katalog.
type Overview struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Healthy means that no operator is degraded.
	Healthy bool `json:"healthy"`
	// Ready is what /ready answers.
	Ready          bool         `json:"OrkReady"`
	Status         int          `json:"status"`
	Leader         bool         `json:"isKonductor"`
	DegradedReason string       `json:"degradedReason"`
	Total          int          `json:"total"`
	TotalEnabled   int          `json:"totalEnabled"`
	TotalDegraded  int          `json:"totalDegraded"`
	StatusCounts   StatusCounts `json:"statusCounts"`
	// Operators are the enabled ones.
	Operators []Operator `json:"crds"`
}

// StatusCounts counts the enabled operators by State.
type StatusCounts struct {
	Healthy  int `json:"healthy"`
	Degraded int `json:"degraded"`
	Pending  int `json:"pending"`
}

// Operator is the reply of /katalog/{crd}.
type Operator struct {
	Health
	Description string `json:"description,omitempty"`
	// Katalog is empty for a built-in controller.
	Katalog    string     `json:"katalog,omitempty"`
	GVK        string     `json:"gvk"`
	DependsOn  []string   `json:"dependsOn,omitempty"`
	Workers    Workers    `json:"workers"`
	Resync     string     `json:"resync"`
	Queue      Queue      `json:"queue"`
	Autoscaler Autoscaler `json:"autoscaler"`
	Metrics    Metrics    `json:"metrics"`
}

// Health is the reply of /katalog/{crd}/health.
type Health struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Reason says why the operator is not healthy, or what else needs attention.
	Reason                   string    `json:"reason,omitempty"`
	Status                   int       `json:"status"`
	Leader                   bool      `json:"isKonductor"`
	Healthy                  bool      `json:"healthy"`
	Started                  bool      `json:"started"`
	Pending                  bool      `json:"pending"`
	StartedAt                time.Time `json:"startedAt,omitzero"`
	Uptime                   string    `json:"uptime"`
	QueueDepth               int       `json:"queueDepth"`
	ErrorRate                float64   `json:"errorRate"`
	ConsecutiveFails         int64     `json:"consecutiveFails"`
	TotalReconciles          int64     `json:"totalReconciles"`
	ResourceCount            int       `json:"resourceCount"`
	LastError                string    `json:"lastError"`
	LastReconcile            time.Time `json:"lastReconcile,omitzero"`
	HasUnhealthyDependencies bool      `json:"hasUnhealthyDependencies"`
}

// Workers describes an operator's pool.
type Workers struct {
	Current int `json:"current"`
	Busy    int `json:"busy"`
	// Source is default, configured or autoscaler.
	Source string `json:"source"`
}

// Queue describes an operator's queue, which takes work beyond its limit too.
type Queue struct {
	Depth int `json:"depth"`
	// Limit is 0 where there is none.
	Limit            int  `json:"maxQueueDepth"`
	OverLimit        bool `json:"overLimit"`
	DegradeThreshold int  `json:"degradeThreshold"`
	Shared           bool `json:"shared"`
}

// Autoscaler says whether an operator has one, and whether its override is in force.
type Autoscaler struct {
	Enabled bool `json:"enabled"`
	Active  bool `json:"active"`
}

// Metrics are what autoscalers and templates can read of an operator.
type Metrics struct {
	QueueDepth             int     `json:"queueDepth"`
	Workers                int     `json:"workers"`
	WorkersBusyPercent     float64 `json:"workersBusyPercent"`
	WorkersIdlePercent     float64 `json:"workersIdlePercent"`
	ReconcileDurationP95Ms float64 `json:"reconcileDurationP95Ms"`
	ErrorRatePercent       float64 `json:"errorRatePercent"`
	AutoscaleActive        bool    `json:"autoscaleActive"`
}

// ResourceList is the reply of /katalog/{crd}/cr.
type ResourceList struct {
	Operator string    `json:"crd"`
	Items    []Summary `json:"items"`
}

// Summary is one line about an object.
type Summary struct {
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`
	Phase      string `json:"phase"`
	Ready      bool   `json:"ready"`
	Age        string `json:"age"`
	Generation int64  `json:"generation"`
}

// Resource is the reply of /katalog/{crd}/cr/[{namespace}/]{name}.
type Resource struct {
	Summary
	Spec   map[string]any `json:"spec,omitempty"`
	Status map[string]any `json:"status"`
	// Children are by the plural that templates know them by, then by name.
	Children       map[string]map[string]Child `json:"children"`
	EventsEndpoint string                      `json:"eventsEndpoint"`
}

// Child shows no more of a child than its state.
type Child struct {
	Kind      string         `json:"kind"`
	Name      string         `json:"name"`
	Namespace string         `json:"namespace,omitempty"`
	Status    map[string]any `json:"status,omitempty"`
	// StatusWithheld names the right that the caller lacks to see Status.
	StatusWithheld string `json:"statusWithheld,omitempty"`
}

// EventList is the reply of a resource's route with /events after it, newest first.
type EventList struct {
	Events []Event `json:"events"`
}

// Event is a Kubernetes event about a resource.
type Event struct {
	Type    string `json:"type"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Age     string `json:"age"`
}

// Refusal is the reply of any route that cannot give what was asked for.
type Refusal struct {
	Error string `json:"error"`
}
