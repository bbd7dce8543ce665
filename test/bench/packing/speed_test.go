package packing

import (
	"fmt"
	"testing"
)

// BenchmarkWarmPlan asks the questions of [Speed], for profiling.
func BenchmarkWarmPlan(b *testing.B) {
	for _, q := range questions {
		b.Run(fmt.Sprint(q.name, "/nodes=", q.hosts), func(b *testing.B) {
			w := q.warm(b.Context())
			for b.Loop() {
				b.StopTimer()
				w.churn()
				b.StartTimer()
				if err := w.plan(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
