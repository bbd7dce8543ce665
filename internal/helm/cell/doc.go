// Package cell finds out, in a child process, whether a chart is safe to render.
//
// Helm's engine can be neither stopped nor given a budget, so one runaway template would
// take the controller with it. The child is this very executable: importing the package
// is all that a program needs to do. It has no credentials and no environment, so
// `lookup` finds nothing there, and a template's own errors are no verdict.
package cell
