package dag_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"coppice.dev/coppice/internal/dag"
)

func TestSort(t *testing.T) {
	type graph = map[string]string
	for name, c := range map[string]struct {
		nodes string
		needs graph
		want  string
	}{
		"nothing":               {"", nil, "[] []"},
		"a good order stays":    {"c a b", graph{"b": "c"}, "[c a b] []"},
		"a diamond":             {"d b c a", graph{"d": "b c", "b": "a", "c": "a"}, "[a b c d] []"},
		"repeats and strangers": {"a b a", graph{"a": "x b b"}, "[b a] []"},
		"a node needs itself":   {"a", graph{"a": "a"}, "[] [a -> a]"},
		"a tail is not named":   {"t a b", graph{"t": "a", "a": "b", "b": "a"}, "[] [a -> b -> a]"},
		"two knots":             {"a b c d", graph{"a": "b", "b": "a c", "c": "d", "d": "c"}, "[] [a -> b -> a c -> d -> c]"},
	} {
		t.Run(name, func(t *testing.T) {
			order, cycles := dag.Sort(strings.Fields(c.nodes), func(node string) []string { return strings.Fields(c.needs[node]) })
			if got := fmt.Sprint(order, cycles); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

// Either answer proves itself: an order rules out cycles, and a cycle rules out an order.
func TestSortProvesItsAnswer(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes, needs := random.Perm(1+random.IntN(10)), map[int][]int{}
		for range random.IntN(2 * len(nodes)) {
			from := random.IntN(len(nodes))
			needs[from] = append(needs[from], random.IntN(len(nodes)))
		}
		order, cycles := dag.Sort(nodes, func(node int) []int { return needs[node] })
		proven := len(order) == len(nodes) || len(cycles) > 0 && len(cycles) <= len(nodes)
		for i, node := range order {
			for _, need := range needs[node] {
				proven = proven && slices.Contains(order[:i], need)
			}
		}
		for _, cycle := range cycles {
			for i, node := range cycle {
				proven = proven && slices.Contains(needs[node], cycle[(i+1)%len(cycle)])
			}
		}
		if !proven {
			t.Fatalf("seed %d: %v gave the order %v and the cycles %v", seed, needs, order, cycles)
		}
	}
}
