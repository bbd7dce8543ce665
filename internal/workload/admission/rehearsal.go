package admission

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

const (
	// A burst of like sets costs one dry run for each kind of pod.
	rememberedPasses = 1024
	passLifetime     = 10 * time.Second

	rehearsalsAtOnce = 8
	// standInName names what is never stored.
	standInName = "coppice-dry-run"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// A rehearsal is the dry run of an object like those that a set will need. Asking the
// API server, rather than linking its validation, gets the rules of the cluster's own
// version and feature gates.
type rehearsal struct {
	object metav1.Object
	// spec and metadata are where in the set those parts of the object come from.
	spec, metadata *field.Path

	// invalid can be cured only in the set. An obstacle, such as a quota or a missing
	// ServiceAccount, may be gone by the time that it matters.
	invalid  field.ErrorList
	obstacle error
}

// rehearse tries out the pods, autoscalers, claims and Service of a set. What an update
// leaves unchanged is not tried again.
func (w *Webhooks) rehearse(ctx context.Context, r *review) {
	known := map[[sha256.Size]byte]bool{}
	if r.old != nil && !neverAccepted(r.old) {
		for _, earlier := range rehearsals(r.old) {
			known[earlier.key()] = true
		}
	}
	all := rehearsals(r.set)
	var running errgroup.Group
	running.SetLimit(rehearsalsAtOnce)
	for _, trial := range all {
		key := trial.key()
		if _, passed := w.passed.Get(key); passed || known[key] {
			continue
		}
		running.Go(func() error {
			if w.tryOut(ctx, trial); len(trial.invalid) == 0 && trial.obstacle == nil {
				w.passed.Add(key, true, passLifetime)
			}
			return nil
		})
	}
	_ = running.Wait() // Each outcome is in its rehearsal.

	reported := slices.Clone(r.errs)
	for _, trial := range all {
		r.refuse(slices.DeleteFunc(trial.invalid, func(err *field.Error) bool { return anyCovers(reported, err) })...)
		if trial.obstacle != nil {
			r.warn(trial.spec, "a dry run failed: "+trial.obstacle.Error())
		}
	}
}

func rehearsals(set *grovev1.PodCliqueSet) (all []*rehearsal) {
	template := &set.Spec.Template
	for i := range template.Cliques {
		clique, path := &template.Cliques[i], cliquesPath.Index(i)
		all = append(all, &rehearsal{object: standInPod(set, clique), spec: path.Child("spec", "podSpec"), metadata: path})
		if scale := clique.Spec.ScaleConfig; scale != nil && len(scale.Metrics) > 0 {
			all = append(all, &rehearsal{object: standInAutoscaler(set, scale), spec: path.Child("spec", "autoScalingConfig")})
		}
	}
	for i, group := range template.PodCliqueScalingGroupConfigs {
		if scale := group.ScaleConfig; scale != nil && len(scale.Metrics) > 0 {
			all = append(all, &rehearsal{object: standInAutoscaler(set, scale), spec: groupsPath.Index(i).Child("scaleConfig")})
		}
	}
	for i, config := range template.ResourceClaimTemplates {
		path, from := field.NewPath("spec", "template", "resourceClaimTemplates").Index(i).Child("templateSpec"), config.TemplateSpec
		all = append(all, &rehearsal{spec: path.Child("spec"), metadata: path.Child("metadata"), object: &resourceapi.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: standInName, Labels: from.Labels, Annotations: from.Annotations}, Spec: from.Spec,
		}})
	}
	// Before Kubernetes 1.36, a Service's name has to begin with a letter.
	if set.Name != "" && unicode.IsDigit(rune(set.Name[0])) {
		all = append(all, &rehearsal{spec: field.NewPath("metadata", "name"), object: &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name + "-0"}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		}})
	}
	return all
}

// standInPod lacks the variables that real pods get first in each container, so that
// the indices in an error are those of the user's lists.
func standInPod(set *grovev1.PodCliqueSet, clique *grovev1.PodCliqueTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   set.Namespace,
			Name:        standInName,
			Labels:      labels.Merge(clique.Labels, labels.Set{grovev1.LabelManagedBy: grovev1.ManagedBy}),
			Annotations: clique.Annotations,
		},
		Spec: clique.Spec.PodSpec,
	}
	pod.Spec.Hostname, pod.Spec.Subdomain = standInName, standInName
	pod.Spec.PriorityClassName = cmp.Or(pod.Spec.PriorityClassName, set.Spec.Template.PriorityClassName)
	return pod
}

// standInAutoscaler has only the user's metrics: the bounds are checked without it.
func standInAutoscaler(set *grovev1.PodCliqueSet, scale *grovev1.AutoScalingConfig) *autoscalingv2.HorizontalPodAutoscaler {
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: standInName},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: grovev1.SchemeGroupVersion.String(), Kind: "PodClique", Name: standInName},
			MaxReplicas:    1,
			Metrics:        scale.Metrics,
		},
	}
}

func (t *rehearsal) key() [sha256.Size]byte {
	data, _ := json.Marshal(t.object) // It was decoded from JSON.
	return sha256.Sum256(data)
}

func (w *Webhooks) perform(ctx context.Context, t *rehearsal) {
	kube := w.options.Kube
	switch object := t.object.(type) {
	case *autoscalingv2.HorizontalPodAutoscaler:
		_, err := kube.AutoscalingV2().HorizontalPodAutoscalers(object.Namespace).Create(ctx, object, dryRun)
		t.note(err, "")
	case *resourceapi.ResourceClaim:
		_, err := kube.ResourceV1().ResourceClaims(object.Namespace).Create(ctx, object, dryRun)
		t.note(err, "")
	case *corev1.Service:
		if _, err := kube.CoreV1().Services(object.Namespace).Create(ctx, object, dryRun); !apierrors.IsAlreadyExists(err) {
			t.note(err, "")
		}
	case *corev1.Pod:
		_, err := kube.CoreV1().Pods(object.Namespace).Create(ctx, object, dryRun)
		if t.note(err, ""); t.obstacle == nil {
			return
		}
		// Some obstacles stop a pod before it is validated. None applies to a template.
		_, err = kube.CoreV1().PodTemplates(w.options.Namespace).Create(ctx, &corev1.PodTemplate{
			ObjectMeta: metav1.ObjectMeta{Name: standInName},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: object.Labels, Annotations: object.Annotations},
				Spec:       object.Spec,
			},
		}, dryRun)
		t.note(err, "template.")
	}
}

// note records the API server's answer. Its field paths begin with prefix.
func (t *rehearsal) note(err error, prefix string) {
	var causes []metav1.StatusCause
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) && status.ErrStatus.Details != nil {
		causes = status.ErrStatus.Details.Causes
	}
	// A policy also answers Invalid, but names no field.
	causes = slices.DeleteFunc(causes, func(cause metav1.StatusCause) bool { return cause.Field == "" })
	if len(causes) == 0 && t.obstacle == nil {
		t.obstacle = err
	}
	for i, cause := range causes {
		if slices.Contains(causes[:i], cause) { // Kubernetes 1.34 gives some twice.
			continue
		}
		problem := &field.Error{Type: field.ErrorType(cause.Type), Field: t.locate(strings.TrimPrefix(cause.Field, prefix)), BadValue: field.OmitValueType{}}
		// The message already begins with the type, which the error would repeat.
		problem.Detail = strings.TrimPrefix(strings.TrimPrefix(cause.Message, problem.ErrorBody()), ": ")
		t.invalid = append(t.invalid, problem)
	}
}

// locate turns a field path in the object into one in the set.
func (t *rehearsal) locate(path string) string {
	if rest, ok := strings.CutPrefix(path, "spec."); ok {
		return t.spec.String() + "." + rest
	}
	if rest := strings.TrimPrefix(path, "metadata."); strings.HasPrefix(rest, "labels") || strings.HasPrefix(rest, "annotations") {
		return t.metadata.String() + "." + rest
	}
	return t.spec.String()
}
