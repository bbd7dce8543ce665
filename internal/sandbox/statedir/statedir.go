// Package statedir is the directory that holds a sandbox: where each file
// lives, which format it has, and who may use it.
//
// One sandbox at a time holds a directory. The kubeconfig in it is the signal
// of readiness: it is removed when the directory is locked, before the pid file
// names the new holder, and written again once everything is up.
package statedir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// format changes whenever a directory can no longer be resumed as it is.
const format = 1

// Holder is the name under which the sandbox keeps its own log and pid.
const Holder = "sandbox"

// Dir is the path of a sandbox's directory.
type Dir string

// Path names a file in the directory.
func (d Dir) Path(elem ...string) string {
	return filepath.Join(string(d), filepath.Join(elem...))
}

// Kubeconfig is the administrator's kubeconfig.
func (d Dir) Kubeconfig() string { return d.Path("kubeconfig") }

// KubeconfigOf is the kubeconfig that the named process runs with.
func (d Dir) KubeconfigOf(name string) string { return d.Path("secrets", name+".kubeconfig") }

// PIDFile exists while the named process runs.
func (d Dir) PIDFile(name string) string { return d.Path(name + ".pid") }

// PID returns the id of the named process.
func (d Dir) PID(name string) (int, error) {
	data, err := os.ReadFile(d.PIDFile(name))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(data)))
}

// SetPID records the id of the named process.
func (d Dir) SetPID(name string, pid int) error {
	return WriteFile(d.PIDFile(name), fmt.Appendln(nil, pid))
}

// Log is where the named process writes, across restarts.
func (d Dir) Log(name string) string { return d.Path(name + ".log") }

// OpenLog opens the named process's log for appending.
func (d Dir) OpenLog(name string) (*os.File, error) {
	return os.OpenFile(d.Log(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// LogTail returns the end of a log under a heading, for an error message. It
// is empty if there is no such log.
func (d Dir) LogTail(name string, lines int) string {
	data, err := os.ReadFile(d.Log(name))
	if err != nil || len(data) == 0 {
		return ""
	}
	all := strings.Split(strings.TrimSpace(string(data)), "\n")
	return fmt.Sprintf("\n%s ends:\n  %s", d.Log(name), strings.Join(all[max(0, len(all)-lines):], "\n  "))
}

// Lock creates the directory if need be and takes it for this process. The lock
// lasts until the file is closed here and in every child that inherited it, so
// a new sandbox never meets the etcd of an old one.
func (d Dir) Lock() (*os.File, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	if err := d.checkOwn(); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(d.Path("sandbox.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := d.take(lock); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// checkOwn refuses a directory in which another user could have put keys or tokens of their choosing.
func (d Dir) checkOwn() error {
	info, err := os.Stat(string(d))
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user (%d), who could take over the cluster: choose another --dir", d, owner)
	}
	if info.Mode()&0o002 != 0 {
		return fmt.Errorf("every user may write to %s, and so could take over the cluster: choose another --dir, or run chmod o-w on this one", d)
	}
	return nil
}

func (d Dir) take(lock *os.File) error {
	// The children of a sandbox that was just killed need a moment to follow it.
	deadline := time.Now().Add(2 * time.Second)
	for {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			break
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("locking %s: %w", lock.Name(), err)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another sandbox is running in %s: stop it (its pid is in %s) or choose another --dir", d, d.PIDFile(Holder))
		}
		time.Sleep(50 * time.Millisecond)
	}
	if err := os.Remove(d.Kubeconfig()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return d.SetPID(Holder, os.Getpid())
}

// State is what a sandbox remembers between runs, besides etcd's data.
type State struct {
	Format int `json:"format"`
	// Ports are the loopback ports by listener. They are kept so that a copy of
	// the kubeconfig still works after a restart.
	Ports map[string]int `json:"ports"`
	// LostRepositoryPorts are those that the chart repository had to leave, while groups may still name them.
	LostRepositoryPorts []int `json:"lostRepositoryPorts,omitempty"`
	// Nodes is how many nodes the sandbox has made, or nil before it first got that far.
	Nodes *int `json:"nodes,omitempty"`
}

const stateFile = "sandbox.json"

// Load reads the state, which is blank in a new directory.
func (d Dir) Load() (*State, error) {
	state := &State{Ports: map[string]int{}}
	data, err := os.ReadFile(d.Path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		state.Format = format
		return state, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, state); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): delete %s or choose another --dir", d.Path(stateFile), err, d)
	}
	if state.Format != format {
		return nil, fmt.Errorf("%s has format %d and this sandbox reads format %d: delete it or choose another --dir", d, state.Format, format)
	}
	return state, nil
}

// Save writes the state.
func (d Dir) Save(state *State) error {
	data, err := json.MarshalIndent(state, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(d.Path(stateFile), append(data, '\n'))
}

// WriteFile writes a file that only its owner can read, and that a reader sees
// either whole or not at all.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
