// Package report reads and words statuses, and keeps them cheap: a Ledger sums a parent's
// replicas without revisiting those that did not change. It is pure.
package report
