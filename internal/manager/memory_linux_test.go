package manager

import (
	"testing"

	"github.com/prometheus/procfs"
)

func TestUnmappingShrinksTheProgramAndLeavesItWorking(t *testing.T) {
	mapped := func() uint64 {
		self, err := procfs.Self()
		if err != nil {
			t.Fatal(err)
		}
		status, err := self.NewStatus()
		if err != nil {
			t.Fatal(err)
		}
		return status.RssFile
	}
	before := mapped()
	if before == 0 {
		t.Skip("this kernel does not say how much of a program is mapped")
	}
	unmapStartUp()
	if after := mapped(); after >= before {
		t.Errorf("%d bytes of files are mapped, and %d were before", after, before)
	}
}
