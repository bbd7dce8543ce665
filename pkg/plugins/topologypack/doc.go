// Package topologypack is the scheduler's side of package placement.
//
// A [Planner] turns the scheduler's snapshot into a topology and a gang's pods
// into shapes, has the whole gang planned at once, and lets the profile's real
// filters judge the plan. The [Plugin] then holds each member to its one node,
// so that no member's cycle looks at any other.
//
// Neither is safe for concurrent use. The plugin, and the planner that shares the
// scheduler's snapshot, belong to the scheduling goroutine.
package topologypack
