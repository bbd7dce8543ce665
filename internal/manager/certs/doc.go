// Package certs makes and renews the webhooks' certificate. It is pure: the contents
// of a Secret and the time go in, and the contents that it should have come out.
//
// A renewal never breaks a connection that worked. A serving certificate is replaced
// by one from the same authority. A new authority is first only added to the trust
// bundle, and signs once that has had time to reach every API server.
//
// No library does that. client-go's util/cert, which reads and writes the PEM here, throws
// away the key of the authority that signs its serving certificates. Open Policy Agent's
// cert-controller swaps the authority and the certificate in one step, needs a
// controller-runtime manager, and reads only RSA keys, where stored Secrets have ECDSA ones.
package certs
