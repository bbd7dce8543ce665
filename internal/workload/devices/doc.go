// Package devices keeps the objects through which a set's pods get DRA devices:
// the ResourceClaims of resourceSharing, and NVIDIA's ComputeDomains.
//
// Its key is a set replica. Claims follow the replica's cliques as they are, so
// they come and go with any scaling. Pods do not wait for either kind to be
// created: the scheduler holds a gang back until its claims exist.
//
// A ComputeDomain has a finalizer so that its deletion is never missed. That is
// lifted at once, and the domain is then made again if its replica still needs it.
package devices
