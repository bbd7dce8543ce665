// Package gang makes kube-scheduler place pods in gangs. It owns membership,
// the order in which gangs go, and the all-or-nothing rule. Package
// topologypack chooses the nodes.
//
// Gangs wait in a queue of their own, beside the scheduler's queue of pods. The
// plugin takes over the function from which the scheduler gets its next pod:
//
//  1. A pod in no gang passes through, after any gang that outranks it (queue.go).
//  2. A gang is due once it has the pods for every minimum (stage.go).
//  3. The due gang is planned. Its members are then given to the scheduler one
//     after another, and wait in Permit. When the last has passed, all are
//     released to bind. If one fails first, all are turned back (plan.go).
//  4. A gang with no plan holds nothing and costs nothing until room appears.
//     Its reason is written in the background (reporter.go).
//
// Because no other pod's cycle runs between a plan and its last member's, a
// plan needs no reservation but the scheduler's own.
//
// The queue's state belongs to the scheduling goroutine and has no lock. Other
// goroutines leave notes in the inbox (inbox.go). All of it can be rebuilt from
// the API server, so a restart loses only time.
package gang
