package gang

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
)

// need is what a gang asks for, most pressing first.
type need int

const (
	needRepair need = iota
	needMinimum
	needSurplus
)

// place is a gang's position in the queue. A scaled gang has its base's age, so
// that nothing comes between them to take the room that the base left for it.
type place struct {
	priority int32
	need     need
	created  time.Time // to the second, so the order of arrival breaks ties
	family   int
	arrival  int
}

func (p place) class(other place) int {
	return cmp.Or(cmp.Compare(other.priority, p.priority), cmp.Compare(p.need, other.need))
}

func (p place) compare(other place) int {
	return cmp.Or(p.class(other), p.created.Compare(other.created), cmp.Compare(p.family, other.family), cmp.Compare(p.arrival, other.arrival))
}

// placeOf ranks a pod in no gang among the gangs.
func placeOf(pod *corev1.Pod) place {
	return place{priority: corehelpers.PodPriority(pod), need: needMinimum, created: pod.CreationTimestamp.Time, family: math.MaxInt}
}

// dueGangs is a heap of the gangs that are ready to be planned.
type dueGangs struct {
	gangs    []*gang
	minimums int // how many of them need more than surplus
}

func (d *dueGangs) first() *gang {
	if len(d.gangs) == 0 {
		return nil
	}
	return d.gangs[0]
}

func (d *dueGangs) has(g *gang) bool { return g.index < len(d.gangs) && d.gangs[g.index] == g }

func (d *dueGangs) remove(g *gang) {
	if d.has(g) {
		heap.Remove(d, g.index)
	}
}

func (d *dueGangs) Len() int { return len(d.gangs) }

func (d *dueGangs) Less(i, j int) bool {
	a, b := d.gangs[i], d.gangs[j]
	return cmp.Or(a.class(b.place), cmp.Compare(a.round, b.round), a.compare(b.place)) < 0
}

func (d *dueGangs) Swap(i, j int) {
	d.gangs[i], d.gangs[j] = d.gangs[j], d.gangs[i]
	d.gangs[i].index, d.gangs[j].index = i, j
}

func (d *dueGangs) Push(x any) {
	g := x.(*gang)
	g.index, d.gangs = len(d.gangs), append(d.gangs, g)
	if g.need != needSurplus {
		d.minimums++
	}
}

func (d *dueGangs) Pop() any {
	g := d.gangs[len(d.gangs)-1]
	d.gangs = slices.Delete(d.gangs, len(d.gangs)-1, len(d.gangs))
	if g.need != needSurplus {
		d.minimums--
	}
	return g
}
