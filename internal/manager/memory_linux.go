package manager

import (
	"os"
	"regexp"
	"strconv"
	"syscall"
)

// readOnlyFile matches a mapping of a file in /proc/self/smaps, with how much of it the process has changed.
var readOnlyFile = regexp.MustCompile(`(?m)^([0-9a-f]+)-([0-9a-f]+) r-.p .* /.*\n(?:[A-Z].*\n)*?Anonymous: +(\d+) kB`)

// unmapStartUp gives back the pages of the program that it has touched so far. Many were needed
// only to initialise the packages of every Kubernetes API, and the rest come back from the page
// cache when they are next used. Left mapped, they are most of the resident size, by which the
// kernel chooses whom to kill.
func unmapStartUp() {
	smaps, _ := os.ReadFile("/proc/self/smaps") // Without it there is nothing to do.
	for _, mapping := range readOnlyFile.FindAllStringSubmatch(string(smaps), -1) {
		start, startErr := strconv.ParseUint(mapping[1], 16, 64)
		end, endErr := strconv.ParseUint(mapping[2], 16, 64)
		// Relocations and breakpoints would be lost.
		if startErr == nil && endErr == nil && mapping[3] == "0" {
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(start), uintptr(end-start), syscall.MADV_DONTNEED) // It is only advice.
		}
	}
}
