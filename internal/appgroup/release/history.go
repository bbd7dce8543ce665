package release

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"

	"coppice.dev/coppice/internal/appgroup/redact"
	"coppice.dev/coppice/internal/appgroup/split"
)

// KeptRevisions is how many of the latest revisions Trim leaves.
const KeptRevisions = 5

// History is a release's records, oldest first.
type History []*releasev1.Release

// Settle reads the history, and marks a pending revision of the owner's as failed.
// No action can be behind it, and Helm refuses to upgrade past one.
func (r *Release) Settle() (History, error) {
	records, err := r.records.History(r.Name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, fmt.Errorf("read the history of %s: %w", r, err)
	}
	var history History
	for _, record := range records {
		revision, ok := record.(*releasev1.Release)
		if !ok || revision.Info == nil || revision.Chart == nil || revision.Chart.Metadata == nil {
			return nil, fmt.Errorf("release %s has a record that cannot be read: look at `helm history`", r)
		}
		history = append(history, revision)
	}
	slices.SortFunc(history, func(a, b *releasev1.Release) int { return a.Version - b.Version })
	if !r.Owns(history) {
		return history, nil
	}
	for _, revision := range history {
		if was := revision.Info.Status; was.IsPending() {
			revision.SetStatus(common.StatusFailed, fmt.Sprintf("Stopped while %s", was))
			if err := r.records.Update(revision); err != nil {
				return nil, fmt.Errorf("mark revision %d of %s as failed: %w", revision.Version, r, err)
			}
		}
	}
	return history, nil
}

// Trim deletes old records, but for the deployed revision and the one to keep. Helm's
// own limit would let a run of failures push out the revision to return to.
func (r *Release) Trim(keep int) error {
	history, err := r.Settle()
	if err != nil || !r.Owns(history) {
		return err
	}
	deployed, ok := history.Deployed()
	if !ok && history.Installed() {
		// Only the failed rollback on record shows that there is something running.
		return nil
	}
	return r.forget(slices.DeleteFunc(history[:max(0, len(history)-KeptRevisions)], func(revision *releasev1.Release) bool {
		return revision.Version == keep || revision.Version == deployed.Number
	}))
}

// forget deletes records, oldest first, so that the latest says whose the rest are.
func (r *Release) forget(records History) error {
	for _, revision := range records {
		if _, err := r.records.Delete(r.Name, revision.Version); err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
			return fmt.Errorf("delete revision %d of %s: %w", revision.Version, r, err)
		}
	}
	return nil
}

// A Revision identifies a record.
type Revision struct {
	Number       int
	ChartVersion string
}

// Deployed returns the newest revision that is marked as deployed.
func (h History) Deployed() (Revision, bool) {
	if deployed := h.deployed(); deployed != nil {
		return Revision{deployed.Version, deployed.Chart.Metadata.Version}, true
	}
	return Revision{}, false
}

// Latest returns the number of the newest revision, or 0.
func (h History) Latest() int {
	if len(h) == 0 {
		return 0
	}
	return h.last().Version
}

// TooLong reports whether Trim may have anything to do.
func (h History) TooLong() bool { return len(h) > KeptRevisions }

// Has reports whether a revision is on record.
func (h History) Has(revision int) bool { return h.find(revision) != nil }

// Installed reports whether the release has worked since it was last uninstalled, so
// that a change is an upgrade. Installing over a failed install runs the right hooks.
func (h History) Installed() bool {
	if len(h) == 0 || h.uninstalled() || h.last().Info.Status == common.StatusUninstalling {
		return false
	}
	// A rollback by hand that fails to apply leaves no revision marked as deployed.
	return h.deployed() != nil || slices.ContainsFunc(h.sinceDeployed(), func(revision *releasev1.Release) bool {
		return revision.Info.RollbackRevision != 0 && revision.Info.Status == common.StatusFailed
	})
}

// Runs reports whether the latest revision is deployed, and made from the part.
func (h History) Runs(part *split.Part, preserveValues bool) bool {
	if len(h) == 0 || h.last() != h.deployed() {
		return false
	}
	// An upgrade by hand inherits the label, so the rest is compared too.
	last := h.last()
	return last.Labels[labelDigest] == part.Digest && last.Chart.Metadata.Version == part.Version &&
		(preserveValues || sameValues(last.Config, part.Values))
}

// RunsRevision reports whether the latest revision is deployed, and the given one or its copy.
func (h History) RunsRevision(revision int) bool {
	wanted := h.find(revision)
	return wanted != nil && h.last() == h.deployed() && h.last().Manifest == wanted.Manifest &&
		h.last().Labels[labelDigest] == wanted.Labels[labelDigest]
}

func (h History) last() *releasev1.Release { return h[len(h)-1] }

func (h History) uninstalled() bool {
	return len(h) > 0 && h.last().Info.Status == common.StatusUninstalled
}

func (h History) find(revision int) *releasev1.Release {
	if i := slices.IndexFunc(h, func(r *releasev1.Release) bool { return r.Version == revision }); i >= 0 {
		return h[i]
	}
	return nil
}

func (h History) deployed() *releasev1.Release {
	if rest := h.sinceDeployed(); len(rest) > 0 && rest[0].Info.Status == common.StatusDeployed {
		return rest[0]
	}
	return nil
}

// sinceDeployed returns the revisions whose objects may exist: the newest deployed one
// and all after it or, without one, all.
func (h History) sinceDeployed() History {
	for i, revision := range slices.Backward(h) {
		if revision.Info.Status == common.StatusDeployed {
			return h[i:]
		}
	}
	return h
}

// redact masks the given values and those on record, which a rollback's error may quote.
func (h History) redact(err error, values map[string]any) error {
	all := []map[string]any{values}
	for _, revision := range h {
		all = append(all, revision.Config)
	}
	return redact.Error(err, all...)
}

// sameValues compares as JSON, since a record's numbers have lost their Go types.
func sameValues(recorded, given map[string]any) bool {
	if len(recorded) == 0 || len(given) == 0 {
		return len(recorded) == len(given)
	}
	a, errA := json.Marshal(recorded)
	b, errB := json.Marshal(given)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
