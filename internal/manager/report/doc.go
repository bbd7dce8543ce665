// Package report keeps status cheap. A Ledger sums a parent's replicas without
// revisiting those that did not change, and a Pacer skips the writes that the next
// moment would outdate. Both hold only what can be rebuilt from the caches.
package report
