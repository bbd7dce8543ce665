package controlcenter

import (
	"os"
	"testing"
)

func TestASignpostCountsOnlyBesideAKubeconfig(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(SignpostFile, []byte(`{"apiServer": "https://example.invalid"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for kubeconfig, want := range map[string]bool{"kubeconfig": true, "": false} {
		if _, found := SignpostBeside(kubeconfig, "https://example.invalid"); found != want {
			t.Errorf("beside %q, one is found: %t", kubeconfig, found)
		}
	}
}
