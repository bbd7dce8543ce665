// Package podclique keeps one pod at each index 0..n-1 of a PodClique, and reports
// on them.
//
// Scaling in removes the highest indices. A pod that is deleted, or that the
// cluster killed, is replaced under the same index. A pod that ends by itself, as
// its restartPolicy allows, stays. A changed template applies to new pods only.
package podclique
