package admission

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// The entries of the ValidatingWebhookConfiguration. Of these, the manifests have only the first.
const (
	validatorEntry     = "validate.podcliquesets.coppice.dev"
	authorizerEntry    = "authorize.children.coppice.dev"
	podAuthorizerEntry = "authorize.pods.coppice.dev"
)

// RegisterAuthorizer adds the authorizer to the installed configuration, at the
// validator's address, or removes it if it is off. That way an authorizer that is off
// costs nothing, and turning it on takes one key and no other manifest.
func (w *Webhooks) RegisterAuthorizer(ctx context.Context, config *registrationv1.ValidatingWebhookConfiguration) error {
	config.Webhooks = slices.DeleteFunc(config.Webhooks, func(entry registrationv1.ValidatingWebhook) bool {
		return entry.Name == authorizerEntry || entry.Name == podAuthorizerEntry
	})
	if !w.options.Config.Authorizer.Enabled {
		return nil
	}
	i := slices.IndexFunc(config.Webhooks, func(entry registrationv1.ValidatingWebhook) bool { return entry.Name == validatorEntry })
	if i < 0 {
		return fmt.Errorf("it has no webhook %s to take the authorizer's address from: install it again", validatorEntry)
	}
	exempt, err := w.exemptUsers(ctx)
	if err != nil {
		return err
	}

	const create, update, remove = registrationv1.Create, registrationv1.Update, registrationv1.Delete
	children := authorizerBeside(&config.Webhooks[i], authorizerEntry, registrationv1.Fail, exempt)
	children.Rules = []registrationv1.RuleWithOperations{
		rule(grovev1.SchemeGroupVersion.Group, "podcliques", create, update, remove),
		rule(grovev1.SchemeGroupVersion.Group, "podcliquescalinggroups", create, update, remove),
		rule(schedulerv1.SchemeGroupVersion.Group, "podgangs", create, update, remove),
		rule("", "services", update, remove),
		rule("autoscaling", "horizontalpodautoscalers", update, remove),
		rule("apps", "controllerrevisions", update, remove),
	}
	// No pod is ever held up because Coppice is down.
	pods := authorizerBeside(&config.Webhooks[i], podAuthorizerEntry, registrationv1.Ignore, exempt)
	pods.Rules = []registrationv1.RuleWithOperations{rule("", "pods", update)}
	config.Webhooks = append(config.Webhooks, *children, *pods)
	return nil
}

// authorizerBeside has the API server pick out other people's objects and the exempt
// users. Their requests never wait for the webhook, nor fail when it is down.
func authorizerBeside(validator *registrationv1.ValidatingWebhook, name string, whenDown registrationv1.FailurePolicyType, exempt []string) *registrationv1.ValidatingWebhook {
	entry := validator.DeepCopy()
	entry.Name, entry.FailurePolicy = name, &whenDown
	if client := &entry.ClientConfig; client.Service != nil {
		client.Service.Path = new(authorizeRoute)
	} else {
		client.URL = new(strings.TrimSuffix(*client.URL, validateRoute) + authorizeRoute)
	}
	entry.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{grovev1.LabelManagedBy: grovev1.ManagedBy}}
	var quoted []string
	for _, user := range exempt {
		quoted = append(quoted, strconv.Quote(user))
	}
	entry.MatchConditions = []registrationv1.MatchCondition{{
		Name:       "not-exempt",
		Expression: fmt.Sprintf("!(request.userInfo.username in [%s])", strings.Join(quoted, ", ")),
	}}
	return entry
}

func rule(group, resource string, operations ...registrationv1.OperationType) registrationv1.RuleWithOperations {
	return registrationv1.RuleWithOperations{
		Operations: operations,
		Rule: registrationv1.Rule{
			APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{resource}, Scope: new(registrationv1.NamespacedScope),
		},
	}
}
