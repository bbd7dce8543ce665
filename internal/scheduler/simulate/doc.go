// Package simulate runs the gang queue and the planner on a virtual clock. It has no client.
//
// A [Cluster] is hosts with GPUs, and answers the queue as the scheduler's planner would,
// but without kube-scheduler's filters. [Replay] runs a trace of jobs on one, and [Timeline]
// and [Waits] sum up its runs.
package simulate
