// Package podclique keeps one pod at each index 0..n-1 of a PodClique, and reports
// on them.
//
// Scaling in removes the highest indices. A pod that is deleted, or that the
// cluster killed, is replaced under the same index. A pod that ends by itself, as
// its restartPolicy allows, stays, and once its gang has ended none like it is made.
//
// When a ResourceQuota cannot hold all of a set, its gangs take turns (quota.go).
//
// While its set replica has the turn in a rolling update, a standalone clique also
// deletes its old pods. It records each choice in its status before acting on it.
package podclique
