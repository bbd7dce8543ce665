// Package expand turns a PodCliqueSet into the objects that it stands for. It is
// pure: it has no client, no clock and no randomness.
//
// With S a set, r a set replica, G a scaling group, j a copy of it and C a clique:
//
//	Service, base PodGang     S-r
//	standalone PodClique      S-r-C
//	PodCliqueScalingGroup     S-r-G
//	HorizontalPodAutoscaler   as its target
//	ComputeDomain             S-r, or S-r-group
//	ResourceClaim             OWNER-all-name, or OWNER-index-name
//	ControllerRevision        S-hash
//	member PodClique          S-r-G-j-C
//	scaled PodGang            S-r-G-(j - minAvailable), for j >= minAvailable
//
// Names are built here, and no index is read from one: PlaceOf reads labels. Every function
// works on one replica or one copy, so no caller pays for the size of a set.
package expand
