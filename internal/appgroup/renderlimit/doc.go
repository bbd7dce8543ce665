// Package renderlimit finds out, in a child process, whether a chart is safe to load and to render.
//
// Helm's loader, schema validator and engine can be neither stopped nor given a budget, so one
// runaway chart would take the controller with it. The child is this very executable, run with
// [Subcommand]. It has no credentials and no environment, so `lookup` finds nothing there, and a
// chart's own errors are no verdict.
package renderlimit
