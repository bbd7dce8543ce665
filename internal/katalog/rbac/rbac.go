// Package rbac works out the rights that some Katalogs need.
package rbac

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/katalog/shorthand"
	"coppice.dev/coppice/internal/katalog/spec"
)

var (
	reading = []string{"get", "list", "watch"}
	writing = []string{"get", "list", "watch", "create", "patch", "delete"}
)

// A grant is a resource, or one object of it.
type grant struct {
	schema.GroupResource
	name string
}

type rights map[grant]sets.Set[string]

func (r rights) add(group, resource, name string, verbs ...string) {
	key := grant{schema.GroupResource{Group: group, Resource: resource}, name}
	r[key] = sets.New(verbs...).Union(r[key])
}

// Rules returns what a controller needs to run the enabled operators, and to serve their routes.
func Rules(set *spec.Set) []rbacv1.PolicyRule {
	r := rights{}
	r.add("", "events", "", "create", "patch", "list")
	r.add("apiextensions.k8s.io", "customresourcedefinitions", "", reading...)
	r.add("authentication.k8s.io", "tokenreviews", "", "create")
	r.add("authorization.k8s.io", "subjectaccessreviews", "", "create")
	for _, operator := range set.Operators {
		r.addOperator(set, operator)
	}
	var rules []rbacv1.PolicyRule
	for _, key := range slices.SortedFunc(maps.Keys(r), func(a, b grant) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.name, b.name))
	}) {
		rules = append(rules, rbacv1.PolicyRule{
			APIGroups: []string{key.Group}, Resources: []string{key.Resource}, ResourceNames: strings.Fields(key.name), Verbs: sets.List(r[key]),
		})
	}
	return rules
}

func (r rights) addOperator(set *spec.Set, operator *spec.Operator) {
	own := operator.APITypes
	r.add(own.Group, own.Plural, "", "get", "list", "watch", "patch")
	r.add(own.Group, own.Plural+"/status", "", "patch")
	// Where owner references are policed, blockOwnerDeletion needs this.
	r.add(own.Group, own.Plural+"/finalizers", "", "update")
	for _, code := range []*spec.Code{operator.Box.Hooks, operator.Box.Constructor} {
		if code == nil {
			continue
		}
		r.add(own.Group, own.Plural, "", "update")
		r.add(own.Group, own.Plural+"/status", "", "update")
		for _, resource := range code.Resources {
			r.add(resource.Group, resource.Plural, "", append(slices.Clone(writing), "update")...)
		}
	}
	for _, gvk := range operator.ChildKinds() {
		r.add(gvk.Group, plural(set, gvk), "", writing...)
		// One of these tells the operator whether a deletion is to orphan the children.
		r.add("apps", "controllerrevisions", "", "list", "create", "delete")
	}
	for _, entry := range slices.Concat(operator.Box.OnCreate, operator.Box.OnReconcile) {
		r.addDelegation(entry)
	}
}

// addDelegation lets the controller hand out rights that it does not hold itself.
func (r rights) addDelegation(entry *spec.Entry) {
	if entry.GVK.Group != rbacv1.GroupName {
		return
	}
	if !strings.HasSuffix(entry.GVK.Kind, "Binding") {
		r.add(rbacv1.GroupName, strings.ToLower(entry.GVK.Kind)+"s", "", "escalate")
		return
	}
	role, name := entry.Keys.Get("roleRef"), ""
	if given := role.Get("name"); given != nil && !given.Templated() {
		name = given.Node.Text
	}
	kind := role.Get("kind")
	unknown := kind.Templated() || kind == nil && (role == nil || len(role.Children) == 0)
	if unknown || kind != nil && kind.Node.Text == "ClusterRole" {
		r.add(rbacv1.GroupName, "clusterroles", name, "bind")
	}
	if unknown || kind == nil && entry.Kind == shorthand.RoleBindings || kind != nil && kind.Node.Text == "Role" {
		r.add(rbacv1.GroupName, "roles", name, "bind")
	}
}

var vowelY = regexp.MustCompile(`[aeiou]y$`)

// plural has to guess for a kind that no operator declares.
func plural(set *spec.Set, gvk schema.GroupVersionKind) string {
	for _, operator := range set.All() {
		if operator.APITypes.GVK().GroupKind() == gvk.GroupKind() {
			return operator.APITypes.Plural
		}
	}
	guess, singular := meta.UnsafeGuessKindToResource(gvk)
	if vowelY.MatchString(singular.Resource) {
		return singular.Resource + "s" // Not "gatewaies".
	}
	return guess.Resource
}

var notInNames = regexp.MustCompile(`[^a-z0-9.]+`)

// Name returns one for what belongs to a set of Katalogs, such as its role or its lease.
func Name(set *spec.Set) string {
	if len(set.Katalogs) == 0 {
		return "katalog"
	}
	return strings.Trim("katalog-"+notInNames.ReplaceAllString(strings.ToLower(set.Katalogs[0].Metadata.Name), "-"), "-.")
}

// Manifest returns, as YAML, what gives an account the Rules, and the Katalogs' own lease in its namespace.
func Manifest(set *spec.Set, name string, account types.NamespacedName) (string, error) {
	typeMeta := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	everywhere, at := metav1.ObjectMeta{Name: name}, metav1.ObjectMeta{Name: name, Namespace: account.Namespace}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	refTo := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
	}
	leases := func(names []string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, ResourceNames: names, Verbs: verbs}
	}
	var documents []string
	for _, object := range []runtime.Object{
		&rbacv1.ClusterRole{TypeMeta: typeMeta("ClusterRole"), ObjectMeta: everywhere, Rules: Rules(set)},
		&rbacv1.ClusterRoleBinding{TypeMeta: typeMeta("ClusterRoleBinding"), ObjectMeta: everywhere, RoleRef: refTo("ClusterRole"), Subjects: subjects},
		&rbacv1.Role{TypeMeta: typeMeta("Role"), ObjectMeta: at, Rules: []rbacv1.PolicyRule{leases(nil, "create"), leases([]string{Name(set)}, "get", "update")}},
		&rbacv1.RoleBinding{TypeMeta: typeMeta("RoleBinding"), ObjectMeta: at, RoleRef: refTo("Role"), Subjects: subjects},
	} {
		data, err := yaml.Marshal(object)
		if err != nil {
			return "", err
		}
		documents = append(documents, string(data))
	}
	return strings.Join(documents, "---\n"), nil
}
