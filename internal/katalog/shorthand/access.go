package shorthand

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

func buildNamespace(struct{}, Place) *corev1.Namespace { return &corev1.Namespace{} }

func buildServiceAccount(struct{}, Place) *corev1.ServiceAccount { return &corev1.ServiceAccount{} }

type roleKeys struct {
	Rules []rbacv1.PolicyRule `json:"rules"`
}

func buildRole(keys roleKeys, _ Place) *rbacv1.Role { return &rbacv1.Role{Rules: keys.Rules} }

type roleBindingKeys struct {
	RoleRef  rbacv1.RoleRef   `json:"roleRef"`
	Subjects []rbacv1.Subject `json:"subjects"`
}

func buildRoleBinding(keys roleBindingKeys, place Place) *rbacv1.RoleBinding {
	for i := range keys.Subjects {
		subject := &keys.Subjects[i]
		if subject.Kind = cmp.Or(subject.Kind, rbacv1.ServiceAccountKind); subject.Kind == rbacv1.ServiceAccountKind {
			subject.Namespace = cmp.Or(subject.Namespace, place.Namespace)
		}
	}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: cmp.Or(keys.RoleRef.Kind, "Role"), Name: keys.RoleRef.Name}
	return &rbacv1.RoleBinding{RoleRef: role, Subjects: keys.Subjects}
}
