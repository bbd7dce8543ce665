//go:build !linux

package process

import "syscall"

// Tethered gives a child its own process group, so that Ctrl-C reaches the
// parent alone. Only Linux can also end the child when the parent is killed.
func Tethered() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
