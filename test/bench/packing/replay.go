package packing

import (
	"context"
	"strconv"
	"time"

	"coppice.dev/coppice/internal/scheduler/simulate"
)

// policy returns a host for each pod, group by group, or nil if the gang does not fit.
// A nil policy leaves the choice to the planner.
type policy func(free fleet, s shape) []int

// outcome is what a policy made of a trace, after the warm-up.
type outcome struct {
	// Overall use falls short of the offered load only by the work that is left
	// over at the end. Use while some gang waits shows how much room is stranded.
	overall, contended gpuTime
	// The waits are those of whole-rack gangs and of the rest. A gang that never
	// starts counts with its wait so far.
	rackWaits, otherWaits []time.Duration
	// waiting is how many gangs never started.
	waiting int
}

// gpuTime is in GPU-hours.
type gpuTime struct{ held, total float64 }

func (t *gpuTime) add(d time.Duration, held, total int) {
	t.held += d.Hours() * float64(held)
	t.total += d.Hours() * float64(total)
}

func (t gpuTime) use() float64 { return t.held / t.total }

// replay passes the gangs off as servers, so that no room is reserved and only their placement counts.
func (s scenario) replay(ctx context.Context, trace []gang, p policy) (outcome, error) {
	setup, free := simulate.Setup{Fleet: simulate.Generate(s.hosts)}, newFleet(s.hosts)
	numbers := map[string]int{}
	for i, host := range setup.Hosts {
		numbers[host.Name] = i
	}
	jobs, shapes, taken := make([]simulate.Job, len(trace)), map[simulate.Shape]shape{}, map[string][]int{}
	for i, g := range trace {
		jobs[i] = simulate.Job{Name: strconv.Itoa(i), Shape: g.simulated(), Submit: g.arrival, Duration: g.duration, Server: true}
		shapes[jobs[i].Shape] = g.shape
	}

	setup.Started = func(job simulate.Job, hosts []string) error {
		for _, host := range hosts {
			taken[job.Name] = append(taken[job.Name], numbers[host])
		}
		return free.take(shapes[job.Shape], taken[job.Name])
	}
	setup.Left = func(job simulate.Job) {
		free.release(shapes[job.Shape], taken[job.Name])
		delete(taken, job.Name)
	}
	if p != nil {
		setup.Choose = func(job simulate.Job) (hosts []string) {
			for _, host := range p(free, shapes[job.Shape]) {
				hosts = append(hosts, setup.Hosts[host].Name)
			}
			return hosts
		}
	}
	runs, err := simulate.Replay(ctx, setup, jobs)
	if err != nil {
		return outcome{}, err
	}
	return s.measure(jobs, runs), nil
}

// measure looks only at the time between the warm-up and the end.
func (s scenario) measure(jobs []simulate.Job, runs []simulate.Run) (o outcome) {
	total := s.hosts * gpusPerHost
	o.overall.add(s.end-s.warmUp, 0, total)
	for _, period := range simulate.Timeline(jobs, runs) {
		measured := period.Within(s.warmUp, s.end)
		if o.overall.add(measured, int(period.GPUs), 0); period.Waiting > 0 {
			o.contended.add(measured, int(period.GPUs), total)
		}
	}
	waits := simulate.Waits(jobs, runs)
	for i, job := range jobs {
		wait, started := waits[i]
		if !started || job.Submit+wait >= s.end {
			wait, o.waiting = s.end-job.Submit, o.waiting+1
		}
		switch {
		case job.Submit < s.warmUp:
		case job.Shape == wholeRack.simulated():
			o.rackWaits = append(o.rackWaits, wait)
		default:
			o.otherWaits = append(o.otherWaits, wait)
		}
	}
	return o
}
