// Package manager is the controller process around the controllers and Katalogs: flags,
// configuration, logging, HTTP servers and leader election.
//
// Every process fills its caches and serves probes and webhooks. Only the leader runs
// operators, and one that loses the lease exits, since its successor may already be
// writing.
package manager
