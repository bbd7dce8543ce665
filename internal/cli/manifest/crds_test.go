package manifest

import (
	"strings"
	"testing"
)

func TestJustCoppicesKindsHaveAShippedCRD(t *testing.T) {
	for _, kind := range Kinds {
		if ours, found := strings.HasPrefix(kind.GoType.PkgPath(), "coppice.dev/"), ShippedCRD(kind.GroupKind()) != nil; found != ours {
			t.Errorf("%s has one: %t", kind.Kind, found)
		}
	}
}
