// Package store is the workload controllers' only way to the API server: shared,
// filtered and trimmed caches to read from, and writes that keep three rules.
//
//   - A write that would change nothing is not sent.
//   - An object is changed or deleted only if its controller has the expected UID.
//     One that was orphaned is first adopted by the namesake of its parent (adopt.go).
//   - Every write is registered with operator.Expect, so the key that made it is
//     not reconciled again from a cache that lacks it.
//
// Objects returned by a cache are shared and must not be modified.
package store
