// Package roster says which pod holds which index of a clique, and counts them.
// It is pure. The clique and gang controllers both use it, so they agree on who
// is a member.
package roster
