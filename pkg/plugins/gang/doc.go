// Package gang makes kube-scheduler place pods in gangs. It owns membership,
// the order in which gangs go, and the all-or-nothing rule. Package
// topologypack chooses the nodes.
//
// Gangs wait in a queue of their own, beside the scheduler's queue of pods. The
// plugin takes over the function from which the scheduler gets its next pod:
//
//  1. A pod in no gang passes through, after any gang that outranks it (queue.go).
//  2. A gang is due once it has the pods for every minimum (muster.go, stage.go).
//  3. The due gang is planned. Its members are then given to the scheduler one
//     after another, and wait in Permit. When the last has passed, all are
//     released to bind. If one fails first, all are turned back (plan.go).
//  4. A gang that does not fit costs nothing until room appears (try.go), and of
//     many alike only the first is then retried (waiting.go). Its reason is
//     written in the background (reporter.go). It may preempt (preempt.go), or
//     after a long wait claim nodes (starvation.go).
//  5. A gang that loses a member keeps that room for a while; one that could not
//     be completed is let go (repair.go).
//
// Between cycles, a gang is in one of these states:
//
//	State    Shown by       Ends with
//	idle     none below     a change to its pods or spec, or its reminder
//	due      queue.due      its turn
//	planned  gang.plan      its last ticket
//	waiting  gang.line      a retry that fits, or as idle
//
// Because no other pod's cycle runs between a plan and its last member's, a
// plan needs no reservation but the scheduler's own. Room that is kept for a
// gang without a plan is a hold (holds.go).
//
// The queue's state belongs to the scheduling goroutine and has no lock. Other
// goroutines leave notes in the inbox (inbox.go). All of it can be rebuilt from
// the API server, so a restart loses only time.
//
// The leader adds its metrics to kube-scheduler's (metrics.go, backlog.go).
package gang
