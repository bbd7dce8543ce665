package appgroup

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/appgroup/plan"
	"coppice.dev/coppice/internal/manager/report"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	orkestraclient "coppice.dev/coppice/pkg/client/clientset/versioned/typed/orkestra/v1alpha1"
)

// progressDelay gathers the news of a busy rollout into one write.
const progressDelay = 200 * time.Millisecond

// status is a group's status while a pass edits it.
type status struct {
	orkestrav1.ApplicationGroupStatus
	generation int64
}

func (s *status) conditions() report.Conditions {
	return report.Conditions{List: &s.Conditions, Generation: s.generation, Now: time.Now()}
}

func (s *status) conditionsOf(chart *orkestrav1.ChartStatus) report.Conditions {
	return report.Conditions{List: &chart.Conditions, Generation: s.generation, Now: time.Now()}
}

func (s *status) ledger() plan.Ledger { return s.Releases }

// suspend closes a workflow that an earlier pass left under way.
func (s *status) suspend(workflow string) {
	if meta.IsStatusConditionPresentAndEqual(s.Conditions, workflow, metav1.ConditionUnknown) {
		s.conditions().Set(workflow, false, orkestrav1.ReasonSuspended, "Stopped halfway")
	}
}

// chart edits the status of an application or a subchart, unless it has left the spec.
func (s *status) chart(application, subchart string, edit func(*orkestrav1.ChartStatus)) {
	i := slices.IndexFunc(s.Applications, func(a orkestrav1.ApplicationStatus) bool { return a.Name == application })
	if i < 0 {
		return
	}
	parent := &s.Applications[i]
	if subchart == "" {
		edit(&parent.ChartStatus)
		return
	}
	if parent.Subcharts == nil {
		parent.Subcharts = map[string]orkestrav1.ChartStatus{}
	}
	chart := parent.Subcharts[subchart]
	edit(&chart)
	parent.Subcharts[subchart] = chart
}

// lists reports whether an application, or a subchart of it, has a status.
func (s *status) lists(application, subchart string) bool {
	return slices.ContainsFunc(s.Applications, func(a orkestrav1.ApplicationStatus) bool {
		_, listed := a.Subcharts[subchart]
		return a.Name == application && (subchart == "" || listed)
	})
}

func (s *status) eachChart(edit func(*orkestrav1.ChartStatus)) {
	for _, application := range s.Applications {
		s.chart(application.Name, "", edit)
		for subchart := range application.Subcharts {
			s.chart(application.Name, subchart, edit)
		}
	}
}

// A statusWriter is the one writer of a group's status. Edits reach the API server in
// the background, so that no release waits for the report of the one before.
type statusWriter struct {
	// write replaces the stored status.
	write func(*orkestrav1.ApplicationGroupStatus) error

	mu      sync.Mutex
	current status
	pending *time.Timer

	writing sync.Mutex
	written *orkestrav1.ApplicationGroupStatus
}

// newStatusWriter takes a context that outlives the pass's, so that a stopped pass can still report.
func newStatusWriter(ctx context.Context, groups orkestraclient.ApplicationGroupInterface, group *orkestrav1.ApplicationGroup) *statusWriter {
	w := &statusWriter{current: status{*group.Status.DeepCopy(), group.Generation}, written: &group.Status}
	w.write = func(status *orkestrav1.ApplicationGroupStatus) error {
		value, err := json.Marshal(status)
		if err != nil {
			return err
		}
		// Locking on the UID, and not on the resource version, lets the spec change meanwhile.
		patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, group.UID, value)
		_, err = groups.Patch(ctx, group.Name, types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
		return err
	}

	before := w.current.Applications
	w.current.Applications = make([]orkestrav1.ApplicationStatus, len(group.Spec.Applications))
	for i := range group.Spec.Applications {
		entry := &w.current.Applications[i]
		entry.Name = group.Spec.Applications[i].Name
		if j := slices.IndexFunc(before, func(a orkestrav1.ApplicationStatus) bool { return a.Name == entry.Name }); j >= 0 {
			*entry = before[j]
		}
	}
	return w
}

func (w *statusWriter) edit(change func(*status)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.current)
	if w.pending == nil {
		w.pending = time.AfterFunc(progressDelay, func() { _ = w.flush() }) // The next flush sends it again.
	}
}

// snapshot returns a copy of the status as edited so far.
func (w *statusWriter) snapshot() *status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return &status{*w.current.DeepCopy(), w.current.generation}
}

// flush returns once all edits so far are stored.
func (w *statusWriter) flush() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.mu.Lock()
	if w.pending != nil {
		w.pending.Stop()
		w.pending = nil
	}
	w.mu.Unlock()

	next := &w.snapshot().ApplicationGroupStatus
	next.Status = next.Applications
	if w.write == nil || equality.Semantic.DeepEqual(next, w.written) {
		return nil
	}
	if err := w.write(next); err != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	w.written = next
	return nil
}

// close flushes for the last time: no late write can overtake the next pass's.
func (w *statusWriter) close() error {
	err := w.flush()
	w.writing.Lock()
	defer w.writing.Unlock()
	w.write = nil
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
