package topology

import (
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Unit is what the scheduler counts a resource in. It is empty for devices and pods.
type Unit string

const (
	unitMillicores Unit = "millicores"
	unitBytes      Unit = "bytes"
)

func unitOf(resource corev1.ResourceName) Unit {
	switch {
	case resource == corev1.ResourceCPU:
		return unitMillicores
	case resource == corev1.ResourceMemory, resource == corev1.ResourceEphemeralStorage, strings.HasPrefix(string(resource), corev1.ResourceHugePagesPrefix):
		return unitBytes
	default:
		return ""
	}
}

// shownAs has the larger units in which people read the sums.
var shownAs = map[Unit]struct {
	suffix string
	size   float64
}{"": {"", 1}, unitMillicores: {"(cores)", 1000}, unitBytes: {"(GiB)", 1 << 30}}

func (u Unit) heading(resource string) string { return strings.ToUpper(resource) + shownAs[u].suffix }

// format keeps up to two decimals.
func (u Unit) format(amount int64) string {
	return strconv.FormatFloat(math.Round(100*float64(amount)/shownAs[u].size)/100, 'f', -1, 64)
}
