package startgate

import "strings"

const (
	// Name is the name of the init container and of its volume.
	Name = "coppice-startgate"
	// Dir is where the volume is mounted.
	Dir = "/var/run/coppice"
	// File is the annotation's name in the volume.
	File = "start-gate"
	// Path is the annotation's name in the container.
	Path = Dir + "/" + File
	// Open is the value that lets a pod start.
	Open = "open"
)

// maxNamed keeps a pod with many parents from being rewritten for each of them.
const maxNamed = 5

// Value returns the annotation of a pod that still waits for these cliques.
func Value(awaited []string) string {
	if len(awaited) == 0 {
		return Open
	}
	value := "waiting for " + strings.Join(awaited[:min(len(awaited), maxNamed)], ", ")
	if len(awaited) > maxNamed {
		value += " and more"
	}
	return value
}
