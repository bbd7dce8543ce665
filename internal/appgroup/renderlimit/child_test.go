package renderlimit_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"coppice.dev/coppice/internal/appgroup/renderlimit"
)

// giveUp is a file that keeps a child which finds it from ever serving.
const giveUp = "give-up"

// TestMain stands for a program with a main of its own, which prints something first.
func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{renderlimit.Subcommand}) {
		os.Exit(m.Run())
	}
	fmt.Print("A banner\nwith no end: ")
	if _, err := os.Stat(giveUp); err == nil || len(os.Environ()) > 0 || renderlimit.Serve() != nil {
		os.Exit(1)
	}
}

func TestAProgramThatNeverServesIsNotBlamedOnTheChart(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(giveUp, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var guard renderlimit.Guard
	defer guard.Close()
	if err := try(t.Context(), &guard, "a: 1"); errors.Is(err, renderlimit.ErrLimit) || !strings.Contains(fmt.Sprint(err), "must reach katalog.Run") {
		t.Errorf("got %v", err)
	}
}
