package queue

import (
	"cmp"
	"slices"
	"time"
)

// need is what a gang asks for, most pressing first.
type need uint8

const (
	needRepair need = iota
	needMinimum
	needSurplus
)

// place is where a gang is in the one order. All but its priority comes from what the queue has seen.
type place struct {
	priority int32
	need     need
	// since is when it first had the pods that it now waits with.
	since time.Time
	// family keeps scaled gangs right behind their base, in the room that it left for them.
	family, arrival int
}

func (p place) class(other place) int {
	return cmp.Or(cmp.Compare(other.priority, p.priority), cmp.Compare(p.need, other.need))
}

func (p place) compare(other place) int {
	return cmp.Or(p.class(other), p.since.Compare(other.since), cmp.Compare(p.family, other.family), cmp.Compare(p.arrival, other.arrival))
}

func (g *gang) before(other *gang) bool { return g.compare(other.place) < 0 }

// join starts a gang's time in line, unless it has started.
func (q *Queue) join(g *gang) {
	if !g.joined {
		g.since, g.family, g.joined, g.askedFor = q.now, g.arrival, true, g.Need
	}
}

// rank sets the place of a gang that is not in line.
func (q *Queue) rank(g *gang) {
	q.join(g)
	switch {
	case g.Whole:
		g.need = needSurplus
	case q.repairing(g):
		g.need = needRepair
	default:
		g.need = needMinimum
	}
	// Any gang can name a base, so it shares its age only if they came together.
	if base := q.gangs[g.Base]; base != nil && g.need == needMinimum && g.strikes == 0 && g.since.Sub(base.since).Abs() <= gatherTime {
		g.since, g.family = base.since, base.family
	}
}

// inOrder is gangs in the order of their places.
type inOrder []*gang

// find returns the index of the first gang that is not before a place.
func (o inOrder) find(p place) int {
	i, _ := slices.BinarySearchFunc(o, p, func(g *gang, p place) int { return g.compare(p) })
	return i
}

func (o inOrder) with(g *gang, member bool) inOrder { return set(o, o.find(g.place), g, member) }

// byArrival is gangs in the order in which the queue first saw them.
type byArrival []*gang

func (a byArrival) with(g *gang, member bool) byArrival {
	i, _ := slices.BinarySearchFunc(a, g, func(x, y *gang) int { return x.arrival - y.arrival })
	return set(a, i, g, member)
}

// set puts a gang at an index, or takes it from there.
func set(gangs []*gang, i int, g *gang, member bool) []*gang {
	switch has := i < len(gangs) && gangs[i] == g; {
	case has == member:
		return gangs
	case member:
		return slices.Insert(gangs, i, g)
	case i == 0: // A long line is mostly served from its head.
		gangs[0] = nil
		return gangs[1:]
	default:
		return slices.Delete(gangs, i, i+1)
	}
}
