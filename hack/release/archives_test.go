package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice.dev/coppice/internal/version"
)

func TestArchives(t *testing.T) {
	checkout := map[string]string{
		"README.md": "", "docs/install.md": "", "examples/mpi.yaml": "", "examples/examples.go": "", "manifests/install.yaml": "",
		"manifests/chart/Chart.yaml": "{apiVersion: v2, name: coppice, version: 1.2.3}",
	}
	maps.Copy(checkout, fakePrograms)
	enter(t, checkout)
	must(t, release("archives --platform linux/riscv64 controller"))
	read := func(name string) []byte {
		data, err := os.ReadFile("dist/" + name)
		must(t, err)
		return data
	}

	top := "coppice-" + version.Version + "-linux-riscv64"
	unzipped, err := gzip.NewReader(bytes.NewReader(read(top + ".tar.gz")))
	must(t, err)
	files, err := untar(unzipped)
	must(t, err)
	got := map[string]fs.FileMode{}
	for name, f := range files {
		got[strings.Replace(name, top, "TOP", 1)] = f.mode
	}
	want := map[string]fs.FileMode{
		"TOP/bin/controller": executable, "TOP/README.md": plain, "TOP/docs/install.md": plain, "TOP/examples/mpi.yaml": plain,
		"TOP/manifests/install.yaml": plain, "TOP/manifests/chart/Chart.yaml": plain,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the archive (-want +got):\n%s", diff)
	}

	var sums []byte
	for _, name := range []string{"coppice-1.2.3.tgz", top + ".tar.gz"} {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(read(name)), name)
	}
	if diff := cmp.Diff(string(sums), string(read(checksumsFile))); diff != "" {
		t.Errorf("the checksums (-want +got):\n%s", diff)
	}
}
