// Package scalinggroup expands each copy of a PodCliqueScalingGroup into member
// PodCliques, and reports on the group.
//
// As for sets, one operator is keyed by copy and writes children, and another is
// keyed by group and writes its status. The group says how many copies there are;
// its set says what is in them.
//
// A copy is never mended in part. To update or heal it, all its cliques are deleted,
// and they return once their pods are on their way out.
package scalinggroup
