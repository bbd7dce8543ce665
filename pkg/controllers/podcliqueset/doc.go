// Package podcliqueset expands each replica of a PodCliqueSet and reports on the set.
//
// Two operators share the work. One is keyed by replica and writes its Service,
// standalone PodCliques and scaling groups. The other is keyed by set and writes
// only its status, so that a user hears back while thousands of replicas queue.
//
// An invalid set gets a status that says why. Its children are left as they are.
package podcliqueset
