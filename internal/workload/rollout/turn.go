package rollout

import (
	"coppice.dev/coppice/internal/manager/report"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Nobody is the holder of a turn that no replica has.
const Nobody = -1

// A Turn is a replica's leave to move to certain templates.
type Turn struct {
	Replica int
	Hash    string
}

// TurnOf returns the turn that the status of a set, which may be nil, records.
func TurnOf(set *grovev1.PodCliqueSet) Turn {
	if set == nil || set.Status.CurrentGenerationHash == nil {
		return Turn{Replica: Nobody}
	}
	return Turn{Holder(set.Status.RollingUpdateProgress), *set.Status.CurrentGenerationHash}
}

// NextTurn returns the set replica that may be updated, or Nobody once all are.
// The holder keeps its turn until it serves on the newest template, so a template
// that cannot run costs one replica. Then those go first that have least to lose.
func NextTurn(holder int, replicas []report.Row) int {
	if holder != Nobody && holder < len(replicas) && (replicas[holder].Outdated || !replicas[holder].Serving) {
		return holder
	}
	next := Nobody
	for i, replica := range replicas {
		if replica.Outdated && (next == Nobody || stake(replica) < stake(replicas[next])) {
			next = i
		}
	}
	return next
}

func stake(replica report.Row) int {
	switch {
	case !replica.Scheduled:
		return 0
	case replica.Breached:
		return 1
	}
	return 2
}

// Holder returns the replica whose turn a status records, or Nobody.
func Holder(progress *grovev1.PodCliqueSetRollingUpdateProgress) int {
	if !progress.InProgress() || progress.CurrentlyUpdating == nil || progress.CurrentlyUpdating.ReplicaIndex < 0 || Withdrawn(progress.Trial) {
		return Nobody
	}
	return int(progress.CurrentlyUpdating.ReplicaIndex)
}
