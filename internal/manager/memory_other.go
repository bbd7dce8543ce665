//go:build !linux

package manager

func unmapStartUp() {}
