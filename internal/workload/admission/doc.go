// Package admission is Coppice's admission webhooks.
//
// The defaulter fills in a PodCliqueSet and leaves what the user wrote as it is. The
// validator then refuses it with all its errors at once, each under its field path.
// The rules are those of the API package, plus what only a cluster knows: its
// topologies, its other sets, the author's rights, and whether its API server would take
// the set's pods and autoscalers. Scaling out is checked against the limits on pods and
// other sets' names, but only while the webhooks are up.
// The authorizer, if enabled, keeps others from editing what the controller made.
//
// The webhooks have no side effects and need no leader. They read the API server
// rather than a cache, so an object applied a moment before the set is seen.
package admission
