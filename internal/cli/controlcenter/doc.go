// Package controlcenter serves one read-only page about a cluster.
//
// Mirrors keep a summary of each watched object, package view turns those into
// what the page shows, and a board holds that as sections of JSON. A page gets
// every section once, and then those that change. Nothing is watched or polled
// until a page is open, or for long after the last has closed.
//
// The server reads with its caller's credentials, so it guards what it has read:
//
//   - It answers only GET and HEAD, and only under a loopback name, which defeats
//     DNS rebinding. It refuses requests from other origins.
//   - All but the page's own files need a secret, which keeps out the machine's other
//     users. The secret travels in the address's fragment and then in a header. A
//     cookie would be sent to every other port of the host as well.
//   - No request of the page's is passed on to the cluster.
//   - The page builds its elements itself, and its policy forbids parsing a string
//     as markup or loading anything from elsewhere.
package controlcenter
