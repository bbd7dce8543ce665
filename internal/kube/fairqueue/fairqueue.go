// Package fairqueue makes work queues in which namespaces take turns, so that a hundred
// thousand keys of one hold another's back by one key.
package fairqueue

import (
	"time"

	"k8s.io/client-go/util/workqueue"
)

// New returns a queue whose retries of a key back off from first to slowest.
func New[K comparable](namespaceOf func(K) string, first, slowest time.Duration) workqueue.TypedRateLimitingInterface[K] {
	ready := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[K]{Queue: &rota[K]{namespaceOf: namespaceOf, lines: map[string][]K{}}})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{Queue: ready})
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[K](first, slowest)
	return workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[K]{DelayingQueue: delaying})
}

// rota is a workqueue.Queue with a line for each namespace.
type rota[K comparable] struct {
	namespaceOf func(K) string
	lines       map[string][]K
	// turns has each namespace with a line once.
	turns  []string
	length int
}

func (*rota[K]) Touch(K) {}

func (q *rota[K]) Len() int { return q.length }

func (q *rota[K]) Push(key K) {
	namespace := q.namespaceOf(key)
	if q.lines[namespace] == nil {
		q.turns = append(q.turns, namespace)
	}
	q.lines[namespace] = append(q.lines[namespace], key)
	q.length++
}

func (q *rota[K]) Pop() (key K) {
	namespace := q.turns[0]
	line := q.lines[namespace]
	key, line[0] = line[0], key // The array must not keep it alive.
	if q.turns = q.turns[1:]; len(line) == 1 {
		delete(q.lines, namespace)
	} else {
		q.lines[namespace], q.turns = line[1:], append(q.turns, namespace)
	}
	q.length--
	return key
}
