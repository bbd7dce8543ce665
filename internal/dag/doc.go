// Package dag orders things that depend on one another, and names the cycles that
// keep them from being ordered. It imports only the standard library.
//
// A graph is a list of nodes and a function that says what each one needs. Results
// depend on nothing but the order of those lists, so messages and plans are stable.
package dag
