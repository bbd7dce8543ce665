package routes

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/oncop"
)

const maxEvents = 100

func age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }

func summarize(object *unstructured.Unstructured) oncop.Summary {
	return oncop.Summary{
		Name: object.GetName(), Namespace: object.GetNamespace(), Generation: object.GetGeneration(),
		Phase: expr.Phase(object.Object), Ready: isReady(object.Object), Age: age(object.GetCreationTimestamp().Time),
	}
}

// isReady also knows the kinds of the built-in controllers that have no condition of that name.
func isReady(object map[string]any) bool {
	if kind, _ := object["kind"].(string); strings.HasPrefix(kind, "PodClique") {
		return expr.AllReplicasReady(object)
	}
	return expr.HasCondition(object, "Ready")
}

// allow checks the caller's right to an operator's resources.
func (s *Server) allow(request *http.Request, operator Operator, verb string, name cache.ObjectName) error {
	resource, _ := operator.Resource()
	if resource.Empty() {
		return s.guard.allowPath(request)
	}
	return s.guard.allow(request, authorizationv1.ResourceAttributes{
		Verb: verb, Group: resource.Group, Resource: resource.Resource, Namespace: name.Namespace, Name: name.Name,
	})
}

func (s *Server) list(request *http.Request, operator Operator) (any, int, error) {
	if err := s.allow(request, operator, "list", cache.ObjectName{}); err != nil {
		return nil, 0, err
	}
	list := oncop.ResourceList{Operator: request.PathValue("crd"), Items: []oncop.Summary{}}
	err := operator.List(request.Context(), func(object *unstructured.Unstructured) { list.Items = append(list.Items, summarize(object)) })
	slices.SortFunc(list.Items, func(a, b oncop.Summary) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return list, http.StatusOK, err
}

// parseName reads [NAMESPACE/]NAME[/events]. A reader in another process cannot know that a kind
// has no namespaces, and sends its own.
func parseName(rest string, namespaced bool) (name cache.ObjectName, events, ok bool) {
	parts := strings.Split(rest, "/")
	if last := len(parts) - 1; parts[last] == "events" && (last == 2 || last == 1 && !namespaced) {
		parts, events = parts[:last], true
	}
	if name.Name = parts[len(parts)-1]; namespaced {
		name.Namespace = parts[0]
	}
	return name, events, !slices.Contains(parts, "") && (len(parts) == 2 || len(parts) == 1 && !namespaced)
}

func (s *Server) resource(request *http.Request, operator Operator) (any, int, error) {
	_, namespaced := operator.Resource()
	name, events, ok := parseName(request.PathValue("resource"), namespaced)
	if !ok {
		return nil, 0, refuse(http.StatusNotFound, "name a resource as NAMESPACE/NAME, or as NAME if its kind has no namespaces")
	}
	if err := s.allow(request, operator, "get", name); err != nil {
		return nil, 0, err
	}
	family, err := operator.Get(request.Context(), name)
	if err != nil {
		return nil, 0, err
	}
	if family == nil {
		return nil, 0, refuse(http.StatusNotFound, "%s has no resource %s", request.PathValue("crd"), name)
	}
	if events {
		return s.events(request, family.Resource)
	}
	reply := oncop.Resource{
		Summary: summarize(family.Resource), Status: statusOf(family.Resource), Children: map[string]map[string]oncop.Child{},
		EventsEndpoint: path.Join("/katalog", request.PathValue("crd"), "cr", name.String(), "events"),
	}
	if !family.HideSpec {
		reply.Spec, _ = family.Resource.Object["spec"].(map[string]any)
	}
	for plural, children := range family.Children {
		reply.Children[plural] = map[string]oncop.Child{}
		for _, child := range children {
			key := child.GetName()
			if child.GetNamespace() != name.Namespace && name.Namespace != "" || reply.Children[plural][key].Name != "" {
				key = cache.MetaObjectToName(child).String()
			}
			if reply.Children[plural][key], err = s.child(request, child); err != nil {
				return nil, 0, err
			}
		}
	}
	return reply, http.StatusOK, nil
}

// child withholds its status from a caller who may not get such objects in its namespace.
// Asking by name would take a review for each of up to a thousand children.
func (s *Server) child(request *http.Request, object *unstructured.Unstructured) (oncop.Child, error) {
	child, kind := oncop.Child{Kind: object.GetKind(), Name: object.GetName(), Namespace: object.GetNamespace()}, object.GroupVersionKind()
	mapping, err := s.Kinds.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return child, err
	}
	err = s.guard.allow(request, authorizationv1.ResourceAttributes{Verb: "get", Group: kind.Group, Resource: mapping.Resource.Resource, Namespace: child.Namespace})
	if refused, ok := errors.AsType[*refusal](err); ok {
		child.StatusWithheld = refused.message
		return child, nil
	}
	child.Status = statusOf(object)
	return child, err
}

func statusOf(object *unstructured.Unstructured) map[string]any {
	if status, ok := object.Object["status"].(map[string]any); ok {
		return status
	}
	return map[string]any{}
}

func (s *Server) events(request *http.Request, object *unstructured.Unstructured) (any, int, error) {
	namespace := cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	if err := s.guard.allow(request, authorizationv1.ResourceAttributes{Verb: "list", Resource: "events", Namespace: namespace}); err != nil {
		return nil, 0, err
	}
	list, err := s.Kube.CoreV1().Events(namespace).List(request.Context(), metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("involvedObject.uid", string(object.GetUID())).String(),
	})
	if err != nil {
		return nil, 0, err
	}
	seen := func(event corev1.Event) time.Time {
		return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
	}
	// Times are in whole seconds, and names end in the nanosecond of the first occurrence.
	slices.SortFunc(list.Items, func(a, b corev1.Event) int { return cmp.Or(seen(b).Compare(seen(a)), strings.Compare(b.Name, a.Name)) })
	reply := oncop.EventList{Events: []oncop.Event{}}
	for _, event := range list.Items[:min(len(list.Items), maxEvents)] {
		reply.Events = append(reply.Events, oncop.Event{Type: event.Type, Reason: event.Reason, Message: event.Message, Age: age(seen(event))})
	}
	return reply, http.StatusOK, nil
}
