// Package packing measures the planner alone, with no API server: [Run] how
// well it packs, and [Speed] how long it takes.
//
// Run replays seeded traces (trace.go) through the scheduler's queue (replay.go),
// with hosts chosen by the planner or by one of two baselines (baselines.go).
// None knows how long a gang will run, so they differ only in where they put it.
// Every placement is checked (fleet.go).
package packing
