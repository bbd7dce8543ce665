package topology

import (
	"slices"
	"testing"
)

func TestCompare(t *testing.T) {
	want := []string{"a", "a-2", "a-2-b", "a-9", "a-10", "a-11", "a-100", "b"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, CompareNames); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
