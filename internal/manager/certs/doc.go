// Package certs makes and renews the webhooks' certificate. It is pure: the contents
// of a Secret and the time go in, and the contents that it should have come out.
//
// A renewal never breaks a connection that worked. A serving certificate is replaced
// by one from the same authority. A new authority is first only added to the trust
// bundle, and signs once that has had time to reach every API server.
package certs
