package main

import (
	"io"
	"strings"
	"testing"
)

func TestACountOfZeroIsRefused(t *testing.T) {
	for _, flag := range []string{"--runs", "--seeds", "--rounds"} {
		cmd := newCommand()
		cmd.SetErr(io.Discard)
		cmd.SetArgs([]string{"--only=", flag + "=0"})
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), flag+" is 0") {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
