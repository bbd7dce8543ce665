// Package reasons says what the scheduler's reasons mean, and what to do about each.
package reasons

import (
	"strings"

	"coppice.dev/coppice/pkg/podgang"
)

// Those of the scheduler's reasons that are treated apart.
const (
	WaitingForPods     = "WaitingForPods"
	WaitingForBaseGang = "WaitingForBaseGang"
	InvalidGang        = "InvalidGang"
	Reserved           = "Reserved"
)

// A Cause is what is known of a reason.
type Cause struct {
	Advice string
	// Room is set if a forecast has something to add.
	Room bool
}

// Causes has each of the scheduler's reasons. docs/reasons.md lists them.
var Causes = map[string]Cause{
	WaitingForPods:     {Advice: "Look at the pods' owner: its parallelism or replicas, a quota, an admission error."},
	WaitingForBaseGang: {Advice: "It follows as soon as its base gang is placed."},
	InvalidGang:        {Advice: "Change what the message names."},
	Reserved:           {Advice: "Wait, or raise its priority.", Room: true},
	"Preempting":       {Advice: "Wait for the grace periods of the pods that are leaving."},
	"PlanAborted":      {Advice: "It will be planned again. If this lasts, deal with the cause in the message."},
	"BindFailed":       {Advice: "It will be tried again. If this lasts, check admission policies and webhooks on pods/binding."},

	string(podgang.NeverFits):            {"Ask for less or for a broader level, or add nodes. Waiting will not help.", true},
	string(podgang.InsufficientCapacity): {"Wait, add nodes, or raise its priority.", true},
	string(podgang.Fragmented):           {"Wait, as it will claim a domain if it is overtaken; or prefer the level instead of requiring it.", true},
	string(podgang.DomainFull):           {"Free room in that domain, or delete the group's pods so that it can move.", true},
	string(podgang.DomainSplit):          {"Restore the nodes' labels. If it is the constraint that changed, delete the pods.", false},
	string(podgang.FilterConflict):       {"Check the pods' affinity, spreading, host ports and volumes against each other.", true},
	string(podgang.SearchUndecided):      {"Wait, free some room, or use fewer pod sizes and rules between pods.", false},
}

// Advise returns the advice for one of the scheduler's reasons, fitted to what its message points out.
func Advise(reason, message string) string {
	switch advice := Causes[reason].Advice; {
	case advice == "":
		return ""
	case strings.Contains(message, "; no node has "):
		return "Check the resource's spelling, and that its device plugin or DRA driver runs; or add nodes that have it."
	case strings.Contains(message, " is labelled "):
		return "Give the nodes that label, or ask for another level."
	case strings.Contains(message, "; not counted: "):
		return `First mend what "not counted" names, if those nodes should take it. Otherwise ` + strings.ToLower(advice[:1]) + advice[1:]
	default:
		return advice
	}
}

// IsOurs reports whether a reason is one that Coppice's scheduler gives.
func IsOurs(reason string) bool {
	_, ours := Causes[reason]
	return ours
}

// CutReason takes apart the message of a pod's PodScheduled condition, which Coppice begins
// with the gang's reason. Any other message is returned whole.
func CutReason(message string) (reason, rest string, ours bool) {
	if reason, rest, _ = strings.Cut(message, ": "); IsOurs(reason) {
		return reason, rest, true
	}
	return "", message, false
}
