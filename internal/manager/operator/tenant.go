package operator

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A Tenanted key says whose it is. A types.NamespacedName and a string NAMESPACE/NAME need not.
type Tenanted interface{ Tenant() string }

func tenantOf[K comparable](key K) string {
	switch key := any(key).(type) {
	case Tenanted:
		return key.Tenant()
	case types.NamespacedName:
		return key.Namespace
	case string:
		if namespace, _, ok := strings.Cut(key, "/"); ok {
			return namespace
		}
	}
	return ""
}
