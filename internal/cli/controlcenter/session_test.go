package controlcenter

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestBoardHasOnlyWhatChanged(t *testing.T) {
	b := newBoard()
	b.post(sections{"a": []byte("1"), "b": []byte("1")})
	_, seen, changed := b.since(0)

	b.post(sections{"a": []byte("1")})
	select {
	case <-changed:
		t.Error("posting the same again counts as a change")
	default:
	}

	b.post(sections{"a": []byte("1"), "b": []byte("2")})
	b.post(sections{"b": []byte("3")})
	<-changed
	news, _, _ := b.since(seen)
	if diff := cmp.Diff(sections{"b": []byte("3")}, news); diff != "" {
		t.Errorf("news (-want +got):\n%s", diff)
	}
}

func TestSessionLastsWhileItIsWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started, stopped int
		a := audience{start: func() *session {
			started++
			return &session{stop: func() { stopped++ }}
		}}
		after := func(simulated time.Duration, wantStarted, wantStopped int) {
			t.Helper()
			<-time.After(simulated)
			synctest.Wait()
			if started != wantStarted || stopped != wantStopped {
				t.Fatalf("%d sessions started and %d stopped, want %d and %d", started, stopped, wantStarted, wantStopped)
			}
		}
		_, leave := a.join()
		leave()
		after(linger/2, 1, 0)
		_, leave = a.join()
		after(10*linger, 1, 0)
		leave()
		after(linger, 1, 1)
		a.join()
		after(0, 2, 1)
	})
}
