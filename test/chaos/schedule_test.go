package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	// headStart lets some pods run before the first fault, so that there are some to lose.
	headStart = 2 * time.Second
	// pace is the mean time between faults. Most last longer, and so overlap.
	pace = 700 * time.Millisecond
)

// step is a fault, or a change to a workload.
type step struct {
	at time.Duration
	// fault is nil for a change.
	fault *fault
	lasts time.Duration
	// dice seeds the choices that can only be made when the time comes.
	dice uint64

	// A change turns before into after. They differ in name if it is a replacement.
	before, after workload
	// slot is the position in shapes of the workload that changes.
	slot int
}

func (s step) String() string {
	if s.fault != nil {
		return fmt.Sprintf("%6.2fs  FAULT %s (%.1fs)", s.at.Seconds(), s.fault.name, s.lasts.Seconds())
	}
	if s.before.Name == "" {
		return fmt.Sprintf("%6.2fs  create %v", s.at.Seconds(), s.after)
	}
	return fmt.Sprintf("%6.2fs  change %v to %v", s.at.Seconds(), s.before, s.after)
}

// newSchedule returns count faults from the menu, and as many changes, after a step that creates each workload.
func newSchedule(seed uint64, count int, menu []fault) []step {
	dice := rand.New(rand.NewPCG(seed, 0))
	between := func(least, most time.Duration) time.Duration {
		return least + time.Duration(dice.Int64N(int64(most-least)))
	}
	var steps []step
	var workloads []workload
	for i, shape := range shapes {
		w := workload{shape: shape, Name: fmt.Sprintf("%s%d-%d", shape.name, seed, i), Size: 1 + dice.IntN(shape.maxSize)}
		workloads, steps = append(workloads, w), append(steps, step{after: w, slot: i})
	}

	// Drawing without replacement spreads the kinds evenly.
	var deck []*fault
	at := headStart
	for i := range count {
		if len(deck) == 0 {
			deck = shuffled(dice, menu)
		}
		at += between(0, 2*pace)
		steps, deck = append(steps, step{at: at, fault: deck[0], lasts: between(time.Second, 5*time.Second), dice: dice.Uint64()}), deck[1:]

		// A change comes just after each fault, to give it something to spoil.
		slot := dice.IntN(len(workloads) - fixedShapes)
		w := &workloads[slot]
		before := *w
		*w = w.changed(dice, fmt.Sprintf("%s%d-%d", w.shape.name, seed, len(shapes)+i))
		steps = append(steps, step{at: at + time.Millisecond, before: before, after: *w, slot: slot})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return steps
}

func shuffled(dice *rand.Rand, menu []fault) (deck []*fault) {
	for i := range menu {
		deck = append(deck, &menu[i])
	}
	dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

func TestASeedFixesItsSchedule(t *testing.T) {
	of := func(seed uint64) string { return fmt.Sprint(newSchedule(seed, 50, faults)) }
	if first, again, other := of(1), of(1), of(2); first != again || first == other {
		t.Errorf("seed 1 gave\n%s\nand then\n%s\nand seed 2 gave\n%s", first, again, other)
	}
}
