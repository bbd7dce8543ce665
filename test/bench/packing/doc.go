// Package packing measures the planner alone, with no API server: [Run] how
// well it packs, and [Speed] how long it takes.
//
// Run replays seeded traces (trace.go) in simulated time (replay.go), through
// the planner (planner.go) and two baselines (baselines.go). All three get the
// same gangs in the same queue, and none knows how long a gang will run, so
// they differ only in where they put it. Every placement is checked (fleet.go).
package packing
