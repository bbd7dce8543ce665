package report

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/topology"
)

// These bound a status, however large its object and however much is wrong.
const (
	maxErrors     = 5
	maxTextLength = 4096
	// MaxListed bounds a list of children.
	MaxListed = 100
)

// RememberedEvents is how many events a recorder keeps, to merge repeats into. It never forgets one
// for its age, and with client-go's 4,096 the heap would creep up for hours.
const RememberedEvents = 256

// Describe returns the text of err for a status, which is empty for nil.
func Describe(err error) string {
	if err == nil {
		return ""
	}
	return clip(strings.ReplaceAll(err.Error(), "\n", "; "))
}

func clip(text string) string {
	if len(text) <= maxTextLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextLength], "") + "..."
}

// LastErrors lists problems for a status. One that was there before keeps its
// time, so that a lasting problem is written once.
func LastErrors(before []grovev1.LastError, code grovev1.ErrorCode, now time.Time, problems ...string) (errs []grovev1.LastError) {
	for _, problem := range problems {
		if problem == "" || len(errs) == maxErrors {
			continue
		}
		err := grovev1.LastError{Code: code, Description: clip(problem), ObservedAt: metav1.NewTime(now)}
		if i := slices.IndexFunc(before, func(e grovev1.LastError) bool { return e.Code == code && e.Description == err.Description }); i >= 0 {
			err = before[i]
		}
		errs = append(errs, err)
	}
	return errs
}

// List appends a child's name to a list in a status, unless that is full.
func List(names []string, name string) []string {
	if len(names) >= MaxListed {
		return names
	}
	return append(names, name)
}

// FirstProblem returns the description of a child's first error, if it has one.
func FirstProblem(errs []grovev1.LastError) string {
	if len(errs) == 0 {
		return ""
	}
	return errs[0].Description
}

// Conditions sets conditions in a list, for one generation at one moment.
type Conditions struct {
	List       *[]metav1.Condition
	Generation int64
	Now        time.Time
}

// Set sets a condition to True or False.
func (c Conditions) Set(conditionType string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	c.SetStatus(conditionType, status, reason, message)
}

// SetStatus sets a condition. Its transition time moves only with its status.
func (c Conditions) SetStatus(conditionType string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: clip(message),
		ObservedGeneration: c.Generation, LastTransitionTime: metav1.NewTime(c.Now),
	})
}

// WasPlaced reports whether the MinAvailableBreached condition in the list shows
// that its clique has had its minimum on nodes. One that never had is
// waiting, not broken.
func WasPlaced(conditions []metav1.Condition) bool {
	breached := meta.FindStatusCondition(conditions, grovev1.ConditionMinAvailableBreached)
	return breached != nil && breached.Reason != grovev1.ReasonInsufficientScheduledPods && breached.Reason != grovev1.ReasonScaledToZero
}

// Breached reports whether the list's MinAvailableBreached condition is True.
func Breached(conditions []metav1.Condition) bool {
	return meta.IsStatusConditionTrue(conditions, grovev1.ConditionMinAvailableBreached)
}

// Serving reports whether a clique has its minimum Ready, or run to a good end.
func Serving(clique *grovev1.PodClique) bool {
	s := &clique.Status
	breached := meta.FindStatusCondition(s.Conditions, grovev1.ConditionMinAvailableBreached)
	return s.ReadyReplicas >= clique.Spec.Minimum() ||
		s.ReadyReplicas == s.Replicas && breached != nil && breached.Reason == grovev1.ReasonSufficientReadyPods
}

// Ended reports whether a gang, which may be nil, has run to its end, good or bad.
func Ended(gang *schedulerv1.PodGang) bool {
	return gang != nil && (gang.Status.Phase == schedulerv1.PodGangFailed || gang.Status.Phase == schedulerv1.PodGangSucceeded)
}

// Fresh reports whether a clique has a run ahead of it, being new or on a new template.
// Only such a clique starts a gang that has ended again.
func Fresh(clique *grovev1.PodClique) bool {
	s := &clique.Status
	return clique.Spec.Replicas > 0 && (!WasPlaced(s.Conditions) ||
		s.CurrentPodTemplateHash == nil || *s.CurrentPodTemplateHash != clique.Labels[grovev1.LabelPodTemplateHash])
}

// ByName sorts objects in place.
func ByName[T metav1.Object](objects []T) []T {
	slices.SortFunc(objects, func(a, b T) int { return topology.CompareNames(a.GetName(), b.GetName()) })
	return objects
}
