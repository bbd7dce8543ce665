// Package heal decides when a replica that fell below its minimum is recreated.
// It is pure.
//
// The only clock that runs is the transition time of MinAvailableBreached, which
// is stored, so a restart neither forgets a breach nor starts its delay anew. What
// never ran is not breached, and recreated cliques have never run: a gang that
// finds no room afterwards waits, and is not recreated again.
package heal
