package queue

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/pkg/podgang"
)

const (
	// MaxGrace is the longest grace period that an evicted pod gets, and so that a preemptor waits for.
	MaxGrace = time.Hour
	// After each eviction of a gang that fails, others are chosen for twice as long.
	firstSparing, lastSparing = 10 * time.Second, time.Hour
)

func (q *Queue) outranks(g, other *gang) bool {
	return g.Preempts && g.Priority > other.Priority && !q.barred(g)
}

// passed reports whether a gang started while one ahead of it waited.
func (g *gang) passed(waiting *gang) bool {
	return !g.firstStart.Before(waiting.since) && waiting.compare(g.startedFrom) < 0
}

// mayOverstay reports whether a gang passed g on a run time that it can be held to.
func (q *Queue) mayOverstay(g, other *gang) bool {
	return other.Runtime.Binding && len(other.staying) > 0 && other.passed(g) && g.Preempts && g.need != needSurplus && !q.barred(g)
}

// overstaysAt allows a tenth more than was declared, for images to be pulled.
func (g *gang) overstaysAt() time.Time {
	return g.firstStart.Add(g.Runtime.Declared + g.Runtime.Declared/10)
}

func (q *Queue) mayEvict(g, other *gang) bool {
	switch {
	case g.Priority <= other.Priority && !other.Runtime.Binding, other.Key == g.Key, other.Key == g.Base, q.now.Before(other.sparedUntil):
		return false
	case q.outranks(g, other):
		// It was let into the room that g waits for until then.
		return !other.passed(g) || !q.now.Before(other.promised) || !g.hasTurn()
	default:
		return g.hasTurn() && q.mayOverstay(g, other) && !q.now.Before(other.overstaysAt())
	}
}

// candidates returns what could be cleared away for a gang, and the gangs that it belongs to.
func (q *Queue) candidates(g *gang) (occupancy placement.Occupancy, gangs []*gang) {
	for _, other := range q.occupants {
		for _, m := range other.leaving {
			if !q.lingers(m) && q.countsAsLeaving(m, m.Leaves) {
				occupancy.Leaving = append(occupancy.Leaving, m.Resident)
			}
		}
		if !q.mayEvict(g, other) {
			continue
		}
		groups := len(occupancy.Groups)
		for _, m := range other.leaving {
			if q.lingers(m) {
				occupancy.Groups = append(occupancy.Groups, placement.VictimGroup{Priority: other.Priority, Pods: []placement.Resident{m.Resident}})
			}
		}
		if len(other.staying) > 0 {
			group := placement.VictimGroup{Priority: other.Priority, Pods: other.staying, Surplus: other.Surplus}
			if other.Key.Source != podgang.SourcePod {
				group.Gangs = 1 + len(q.followers[other.Key]) // Its scaled gangs are of little use without it.
			}
			occupancy.Groups = append(occupancy.Groups, group)
		}
		if len(occupancy.Groups) > groups {
			gangs = append(gangs, other)
		}
	}
	return occupancy, gangs
}

// preempt evicts for a gang, but only once there is a placement for all that it needs. It counts on
// pods that are already leaving, so trying again evicts nobody more. It reports whether room is being made.
func (q *Queue) preempt(g *gang) bool {
	if g.lack.Barred = q.barred(g) && g.Preempts; g.lack.Barred {
		q.wakeBy(g, g.barredUntil)
	}
	if !g.Preempts || q.barred(g) {
		return false
	}
	q.effort.charge(len(q.occupants) / 16)
	occupancy, gangs := q.candidates(g)
	// What a victim frees is hard to count while it goes, and its devices follow later. Others must not be evicted for that.
	if r, until := g.reservation, g.vacatedAt.Add(q.options.RepairFor); g.preempting() && (q.now.Before(until) || !r.entered && r.awaitsOnly(occupancy.Leaving)) {
		q.wakeBy(g, until)
		q.awaitVictims(g)
		return true
	}
	if len(gangs) == 0 && (!g.preempting() || len(occupancy.Leaving) == 0) {
		return false
	}
	query := Query{Key: g.Key, Reserved: q.promisedAway(g, true)}
	if g.preempting() {
		query.Hint = nominations(g.reservation)
	}
	found := q.planner.Preempt(query, occupancy)
	if q.effort.charge(found.Steps); found.Outcome != placement.Placed {
		if namespace, name, budgeted := strings.Cut(found.Budget, "/"); budgeted {
			g.lack.Budget, g.budgeted = podgang.NameFor(g.Key, namespace, name), true
			q.sleep(g, Updated)
		}
		return false
	}

	victims, leavers := q.victimsOf(g, gangs, sets.New(found.Victims...))
	r := newReservation(podgang.ForPreemption, q.planner.Rooms(g.Key, found.Assignments))
	if !r.awaits(append(leavers, occupancy.Leaving...)) && len(victims) == 0 {
		return false // It was not for want of room that it failed.
	}
	if len(victims) > 0 {
		q.do(Evict{Cause: Outranked, For: g.Key, Assignments: found.Assignments, Victims: victims})
	}
	q.reserve(g, r)
	q.awaitVictims(g)
	return true
}

func (q *Queue) awaitVictims(g *gang) {
	r := g.reservation
	g.lack = podgang.Lack{Reason: podgang.Preempting, Group: g.Key.Name}
	for _, other := range q.occupants {
		for _, m := range other.leaving {
			if r.has(m.Node) && !q.lingers(m) {
				r.start = later(r.start, m.Leaves)
				q.wakeBy(g, m.Leaves.Add(overdue))
			}
		}
	}
}

func (q *Queue) victimsOf(g *gang, candidates []*gang, chosen sets.Set[string]) (victims []Victim, pods []placement.Resident) {
	for _, other := range candidates {
		victim := Victim{Key: other.Key, Overstayed: !q.outranks(g, other)}
		for _, pod := range other.staying {
			if chosen.Has(pod.Name) {
				victim.Pods, pods = append(victim.Pods, pod.Name), append(pods, pod)
			}
		}
		victim.Entire = len(victim.Pods) > 0 && len(victim.Pods) == len(other.staying)
		for _, m := range other.leaving {
			if chosen.Has(m.Name) {
				victim.Pods, pods = append(victim.Pods, m.Name), append(pods, m.Resident)
			}
		}
		if len(victim.Pods) > 0 {
			victims = append(victims, victim)
		}
	}
	return victims, pods
}

func nominations(r *reservation) []placement.Assignment {
	assignments := make([]placement.Assignment, len(r.rooms))
	for i, room := range r.rooms {
		assignments[i] = placement.Assignment{Pod: room.Name, Node: room.Node}
	}
	return assignments
}

func (q *Queue) spared(key podgang.Key) {
	if g := q.gangs[key]; g != nil {
		g.spares++
		g.sparedUntil = q.now.Add(backOff(firstSparing, lastSparing, g.spares))
		q.wakeBy(g, g.sparedUntil)
	}
}

// expireSpared lets the waiting gangs know when one that could not be evicted may be tried again.
func (q *Queue) expireSpared(g *gang) {
	if q.wakeBy(g, g.sparedUntil); !g.sparedUntil.IsZero() && !q.now.Before(g.sparedUntil) {
		g.sparedUntil = time.Time{}
		q.line.wake(0, Freed)
	}
}
