// Package appgroup rolls out ApplicationGroups with the Helm SDK.
//
// One reconcile is one whole pass over a group, and lasts as long as its Helm actions:
//
//	prepare    fetch every chart, plan the releases, rehearse those that are due
//	roll out   install or upgrade them in graph order, then remove what has left the spec
//	roll back  after a failure, return to the checkpoints and remove what has none
//	tear down  on deletion, remove everything in reverse order
//
// An edit or a deletion ends the pass's context. As a key has one worker at a time, the
// next pass starts only after the actions in flight have returned.
//
// Nothing but the chart cache lives in memory, so a pass can die at any point. Helm's
// records say what is installed, and the status says what is the group's. Three things are
// therefore written before they are acted on: a release's entry in the ledger, the objects
// that are kept for their data, and the verdict that a rollout has failed.
//
// Helm never runs with the controller's own rights, but as an account that it impersonates.
package appgroup
