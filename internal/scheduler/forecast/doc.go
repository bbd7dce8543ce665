// Package forecast says what Coppice's scheduler would do, by building one that never runs.
//
// It is the real thing: kube-scheduler's cache and filters, the gang queue's rules, and
// the planner. It reads the cluster once, through a transport that can only list
// (still.go). What is then supposed, such as new pods, their nodes and their victims'
// going, is written to its caches alone (suppose.go).
//
// [Cluster.Schedule] places gangs in the queue's order, and [Cluster.WhatIf] tries out
// changes to one that does not fit.
//
// It has the default filters, whatever the real scheduler's configuration says. Nor does
// it know what that scheduler keeps only in memory: room claimed after a long wait, or
// held for a pod that has gone.
//
// Nothing here is safe for concurrent use.
package forecast
