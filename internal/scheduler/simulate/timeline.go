package simulate

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// Period is a time in which nothing changed.
type Period struct {
	From, To time.Duration
	// GPUs is how many were held, and Waiting how many jobs were in line.
	GPUs    int64
	Waiting int
}

// Within returns how much of the period lies between two times.
func (p Period) Within(from, to time.Duration) time.Duration {
	return max(min(p.To, to)-max(p.From, from), 0)
}

// Timeline returns the periods from the first submission to the last end. Jobs that never started play no part.
func Timeline(jobs []Job, runs []Run) (periods []Period) {
	type change struct {
		at      time.Duration
		gpus    int64
		waiting int
	}
	changes := make([]change, 0, 3*len(runs))
	for run, since := range inLineSince(jobs, runs) {
		gpus := jobs[run.Job].Size()
		changes = append(changes, change{since, 0, 1}, change{run.Start, gpus, -1}, change{run.End, -gpus, 0})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	var now Period
	for i, c := range changes {
		if now.To = c.at; i > 0 && now.To > now.From {
			periods = append(periods, now)
		}
		now.From, now.GPUs, now.Waiting = c.at, now.GPUs+c.gpus, now.Waiting+c.waiting
	}
	return periods
}

// Waits returns all the time that each job spent in line, by its index. Those that never started have no entry.
func Waits(jobs []Job, runs []Run) map[int]time.Duration {
	waits := make(map[int]time.Duration, len(jobs))
	for run, since := range inLineSince(jobs, runs) {
		waits[run.Job] += run.Start - since
	}
	return waits
}

// inLineSince yields each run, with when its job was submitted or last evicted.
func inLineSince(jobs []Job, runs []Run) iter.Seq2[Run, time.Duration] {
	return func(yield func(Run, time.Duration) bool) {
		evicted := make([]time.Duration, len(jobs))
		for _, run := range runs {
			if !yield(run, max(jobs[run.Job].Submit, evicted[run.Job])) {
				return
			}
			evicted[run.Job] = run.End
		}
	}
}
