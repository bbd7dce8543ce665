//go:build !linux

package daemon

func unmapStartUp() {}
