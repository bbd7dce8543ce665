// Package operator is the runtime that every Coppice controller runs in.
//
// An Operator is a typed work queue and a pool of workers around one Reconciler.
// Watch connects it to informers, which the caller owns and may share. It promises:
//
//   - No reconcile starts before every watched cache has been delivered in full.
//   - A key is never reconciled by two workers at once, and never dropped.
//   - Namespaces take turns, so one with many keys does not hold up the others.
//   - A key that fails or panics is retried with back-off and harms no other key.
//   - After a reconcile has called Expect, its key is not reconciled again until
//     the caches show what it wrote. A Reconciler can therefore trust its caches
//     about its own past, and never repeats a write because they lag.
//
// A Runtime runs several operators together and reports their health and metrics.
package operator
