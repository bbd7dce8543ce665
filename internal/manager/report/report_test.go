package report

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

var parent = types.NamespacedName{Namespace: "ns", Name: "s"}

func quietLedger() *Ledger { return NewLedger(func(types.NamespacedName) {}) }

func TestLedgerAgreesWithAFullCountAndLooksOnlyAtChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	flip := func() bool { return random.IntN(2) == 0 }
	ledger, rows, size := quietLedger(), make([]Row, 20), -1
	for step := range 2000 {
		changed := random.IntN(len(rows))
		rows[changed] = Row{Exists: flip(), Scheduled: flip(), Available: flip(), Breached: flip(), Outdated: flip()}
		if flip() {
			rows[changed].Problem = fmt.Sprint("problem ", step)
		}
		ledger.Touch(parent, changed)
		resized := step%50 == 0
		if resized {
			size = random.IntN(len(rows))
		}

		looks := 0
		look := func(replica int) Row {
			looks++
			return rows[replica]
		}
		got := ledger.Sum(parent, "v", size, look)
		if looks > 1 && !resized {
			t.Fatalf("step %d: one change cost %d looks", step, looks)
		}
		if diff := cmp.Diff(quietLedger().Sum(parent, "v", size, look), got); diff != "" {
			t.Fatalf("step %d (-fresh +running):\n%s", step, diff)
		}
	}
}

func TestLedgerDoesNotListEveryFailingReplicaForOneChange(t *testing.T) {
	allocations := func(replicas int) float64 {
		ledger := quietLedger()
		return testing.AllocsPerRun(100, func() { // Its first call, which looks at all, is not counted.
			ledger.Touch(parent, 0)
			ledger.Sum(parent, "v", replicas, func(int) Row { return Row{Problem: "over quota"} })
		})
	}
	if small, large := allocations(50), allocations(5000); large > small {
		t.Errorf("one change takes %v allocations among 50 failing replicas, and %v among 5000", small, large)
	}
}

func TestLedgerKeepsAFailureUntilItsSourceSucceeds(t *testing.T) {
	notices := 0
	ledger := NewLedger(func(types.NamespacedName) { notices++ })
	ledger.Record(parent, 0, "a", errors.New("refused"))
	ledger.Record(parent, 0, "a", errors.New("refused"))
	ledger.Record(parent, 0, "b", nil)
	problems := ledger.Sum(parent, "v", 1, func(int) Row { return Row{} }).Problems
	if notices != 1 || !ledger.Failing(parent, 0) || !cmp.Equal(problems, []string{"refused"}) {
		t.Errorf("got %d notices and the problems %q", notices, problems)
	}
	if ledger.Record(parent, 0, "a", nil); notices != 2 || ledger.Failing(parent, 0) {
		t.Errorf("after a success: %d notices, failing %t", notices, ledger.Failing(parent, 0))
	}
}

func TestALastingErrorKeepsItsTime(t *testing.T) {
	first := LastErrors(nil, grovev1.ErrorCodeWriteFailed, time.Unix(1, 0), "quota")
	later := LastErrors(first, grovev1.ErrorCodeWriteFailed, time.Unix(2, 0), "quota", "", "new")
	if len(later) != 2 || later[0].ObservedAt.Unix() != 1 || later[1].ObservedAt.Unix() != 2 {
		t.Errorf("got %v", later)
	}
}
