package katalog

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAHookSavesOnlyWhatItChangesInTheStatus(t *testing.T) {
	type licence struct {
		Status struct {
			Seats  int    `json:"seats"`
			Holder string `json:"holder,omitempty"`
			Usage  struct {
				Known int `json:"known"`
			} `json:"usage"`
		} `json:"status"`
	}
	stored := func() map[string]any {
		return map[string]any{"seats": int64(1), "holder": "a", "unknown": true, "usage": map[string]any{"known": int64(1), "unknown": true}}
	}
	refusal := errors.New("refused")
	hooks := Hooks[licence]{OnReconcile: func(_ context.Context, l *licence) error {
		l.Status.Seats, l.Status.Holder = 2, ""
		return refusal
	}}
	got, want := stored(), stored()
	want["seats"] = int64(2)
	delete(want, "holder")
	err := hooks.reconcile(t.Context(), map[string]any{"status": stored()}, got)
	if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, refusal) {
		t.Errorf("error %v; -want +got:\n%s", err, diff)
	}
}
