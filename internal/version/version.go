// Package version says which build of Coppice a program is.
//
// It imports only the standard library, so that startgate stays small.
package version

import (
	"fmt"
	"runtime/debug"
)

const (
	// Version is Coppice's. The chart has it as its version and appVersion.
	Version = "0.1.0"
	// Kubernetes is the release whose libraries Coppice is built on.
	Kubernetes = "1.37.2"
)

// commit is set by the linker for a build that has no git repository at hand.
var commit string

// String returns one line, such as "Coppice 0.1.0 (commit 6e515530a1b2, Kubernetes 1.37.2)".
func String() string {
	revision := commit
	if info, ok := debug.ReadBuildInfo(); ok && revision == "" {
		revision = revisionOf(info.Settings)
	}
	if revision == "" {
		return fmt.Sprintf("Coppice %s (Kubernetes %s)", Version, Kubernetes)
	}
	return fmt.Sprintf("Coppice %s (commit %s, Kubernetes %s)", Version, revision, Kubernetes)
}

// revisionOf returns the commit that the go command recorded, if it did.
func revisionOf(settings []debug.BuildSetting) string {
	var revision, suffix string
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = setting.Value
		case setting.Key == "vcs.modified" && setting.Value == "true":
			suffix = "-dirty"
		}
	}
	if revision == "" {
		return ""
	}
	return fmt.Sprintf("%.12s%s", revision, suffix)
}
