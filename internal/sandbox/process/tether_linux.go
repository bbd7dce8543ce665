package process

import "syscall"

// Tethered makes a child die with its parent, however the parent ends. The
// child gets its own process group, so that Ctrl-C reaches the parent alone.
func Tethered() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
