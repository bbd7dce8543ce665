package dag_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"coppice.dev/coppice/internal/dag"
)

func TestWalkVisitsExactlyWhatNoFailureHoldsBack(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes, limit := random.Perm(12), 1+random.IntN(4)
		needs, fails, reachable := map[int][]int{}, map[int]bool{}, map[int]bool{}
		for node := range nodes {
			fails[node], reachable[node] = random.IntN(8) == 0, true
			for need := range node {
				if random.IntN(5) == 0 {
					needs[node] = append(needs[node], need)
					reachable[node] = reachable[node] && reachable[need] && !fails[need]
				}
			}
		}

		var mu sync.Mutex
		done, running, failed := map[int]bool{}, 0, false
		err := dag.Walk(t.Context(), nodes, func(n int) []int { return needs[n] }, limit, func(_ context.Context, node int) error {
			mu.Lock()
			if running++; running > limit || done[node] || slices.ContainsFunc(needs[node], func(need int) bool { return !done[need] }) {
				t.Errorf("seed %d: %d started with %d running and %v done", seed, node, running, done)
			}
			mu.Unlock()
			mu.Lock()
			defer mu.Unlock()
			running, done[node] = running-1, true
			if fails[node] {
				failed = true
				return errors.New("failed")
			}
			return nil
		})
		if (err != nil) != failed {
			t.Errorf("seed %d: the error is %v, but failed is %t", seed, err, failed)
		}
		for _, node := range nodes {
			if done[node] != reachable[node] {
				t.Errorf("seed %d: visited %d: %t, want %t", seed, node, done[node], reachable[node])
			}
		}
	}
}

func TestWalkDoesNotWaitForAWholeLevel(t *testing.T) {
	// "slow" ends only once "second" has run, so a walk by levels would hang.
	needs, second := map[string][]string{"second": {"first"}}, make(chan struct{})
	err := dag.Walk(t.Context(), []string{"slow", "first", "second"}, func(n string) []string { return needs[n] }, 2, func(_ context.Context, node string) error {
		switch node {
		case "slow":
			<-second
		case "second":
			close(second)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestWalkSaysWhyItStopped(t *testing.T) {
	chain := func(n int) []int { return []int{n - 1} }
	for name, c := range map[string]struct {
		needs func(int) []int
		visit func(stop context.CancelCauseFunc)
		want  string
	}{
		"cancelled": {chain, func(stop context.CancelCauseFunc) { stop(errors.New("superseded")) }, "superseded"},
		"panic":     {chain, func(context.CancelCauseFunc) { panic("bug") }, "0: panic: bug"},
		"cycle":     {func(n int) []int { return []int{1 - n} }, nil, "0 -> 1 -> 0"},
		"reversed":  {dag.Reverse([]int{0, 1}, chain), func(context.CancelCauseFunc) { panic("bug") }, "1: panic: bug"},
	} {
		ctx, stop := context.WithCancelCause(t.Context())
		visits := 0
		err := dag.Walk(ctx, []int{0, 1}, c.needs, 1, func(context.Context, int) error { visits++; c.visit(stop); return nil })
		if err == nil || !strings.Contains(err.Error(), c.want) || visits > 1 {
			t.Errorf("%s: got %v after %d visits, want %q", name, err, visits, c.want)
		}
		stop(nil)
	}
}
