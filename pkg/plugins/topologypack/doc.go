// Package topologypack is the scheduler's side of package placement. It turns
// the scheduler's snapshot into a topology and a gang's pods into shapes, has
// the whole gang planned at once, and lets the profile's real filters judge the
// plan. Then, as a PreFilter and Filter plugin, it holds each member to its one
// node, so that no member's cycle looks at any other.
//
// Every method but the plugin's own must be called on the scheduling goroutine,
// between cycles: that is the only time at which the snapshot may be touched.
package topologypack
