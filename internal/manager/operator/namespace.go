package operator

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A Namespaced key names its namespace, so that namespaces can take turns.
// A types.NamespacedName and a string NAMESPACE/NAME need not.
type Namespaced interface{ Namespace() string }

func namespaceOf[K comparable](key K) string {
	switch key := any(key).(type) {
	case Namespaced:
		return key.Namespace()
	case types.NamespacedName:
		return key.Namespace
	case string:
		if namespace, _, ok := strings.Cut(key, "/"); ok {
			return namespace
		}
	}
	return ""
}
