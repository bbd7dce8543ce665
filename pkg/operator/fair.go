package operator

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A Tenanted key says whose it is. A types.NamespacedName and a string NAMESPACE/NAME need not.
type Tenanted interface{ Tenant() string }

func tenantOf(key any) string {
	switch key := key.(type) {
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

// fairQueue is a workqueue.Queue in which tenants take turns, so that a hundred thousand
// keys of one hold another's back by one reconcile.
type fairQueue[K comparable] struct {
	lines map[string][]K
	// turns has each tenant with a line once.
	turns  []string
	length int
}

func (*fairQueue[K]) Touch(K) {}

func (q *fairQueue[K]) Len() int { return q.length }

func (q *fairQueue[K]) Push(key K) {
	tenant := tenantOf(key)
	if q.lines[tenant] == nil {
		q.turns = append(q.turns, tenant)
	}
	q.lines[tenant] = append(q.lines[tenant], key)
	q.length++
}

func (q *fairQueue[K]) Pop() (key K) {
	tenant := q.turns[0]
	line := q.lines[tenant]
	key, line[0] = line[0], key // The array must not keep it alive.
	if q.turns = q.turns[1:]; len(line) == 1 {
		delete(q.lines, tenant)
	} else {
		q.lines[tenant], q.turns = line[1:], append(q.turns, tenant)
	}
	q.length--
	return key
}
