// Package fairqueue makes work queues in which tenants take turns, so that a hundred
// thousand keys of one hold another's back by one key.
package fairqueue

import (
	"time"

	"k8s.io/client-go/util/workqueue"
)

// New returns a queue whose retries of a key back off from first to slowest.
func New[K comparable](tenantOf func(K) string, first, slowest time.Duration) workqueue.TypedRateLimitingInterface[K] {
	ready := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[K]{Queue: &rota[K]{tenantOf: tenantOf, lines: map[string][]K{}}})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{Queue: ready})
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](first, slowest)
	return workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[K]{DelayingQueue: delaying})
}

// rota is a workqueue.Queue with a line for each tenant.
type rota[K comparable] struct {
	tenantOf func(K) string
	lines    map[string][]K
	// turns has each tenant with a line once.
	turns  []string
	length int
}

func (*rota[K]) Touch(K) {}

func (q *rota[K]) Len() int { return q.length }

func (q *rota[K]) Push(key K) {
	tenant := q.tenantOf(key)
	if q.lines[tenant] == nil {
		q.turns = append(q.turns, tenant)
	}
	q.lines[tenant] = append(q.lines[tenant], key)
	q.length++
}

func (q *rota[K]) Pop() (key K) {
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
