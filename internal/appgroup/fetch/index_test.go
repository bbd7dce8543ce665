package fetch

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestIndexLayouts(t *testing.T) {
	one := []entry{{Version: "1.10", URLs: []string{"a.tgz"}}}
	const block = "apiVersion: v1\nentries:\n  a:\n  - urls:\n    - a.tgz\n    version: 1.10\n# b\n  b:\n    -\n      urls:\n      - a.tgz\n      version: 1.10\ngenerated: now\n"
	for name, index := range map[string]string{
		"block":   block,
		"Windows": strings.ReplaceAll(block, "\n", "\r\n"),
		"aliases": "apiVersion: v1\nentries:\n  a:\n  - &x {version: 1.10, urls: [a.tgz]}\n  b:\n  - *x\n",
		"flow":    "{apiVersion: v1, entries: {a: [{version: 1.10, urls: [a.tgz]}], b: [{version: 1.10, urls: [a.tgz]}]}}",
		"JSON":    `{"apiVersion": "v1", "entries": {"a": [{"version": "1.10", "urls": ["a.tgz"]}], "b": [{"version": "1.10", "urls": ["a.tgz"]}]}}`,
	} {
		got, err := parseIndex([]byte(index))
		if diff := cmp.Diff(entries{"a": one, "b": one}, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, entries (-want +got):\n%s", name, err, diff)
		}
	}
}

// largeIndex is laid out as Helm writes it, at about 1 kB a version.
func largeIndex(versions int) ([]byte, entries) {
	index, want := []byte("apiVersion: v1\nentries:\n"), entries{}
	for _, name := range []string{"a", "b"} {
		index = fmt.Appendf(index, "  %s:\n", name)
		for i := range versions / 2 {
			e := entry{Version: fmt.Sprintf("1.0.%d", i), URLs: []string{fmt.Sprintf("%s-%d.tgz", name, i)}, Digest: fmt.Sprintf("%064x", i)}
			want[name] = append(want[name], e)
			index = fmt.Appendf(index, "  - annotations:\n      changes: |\n        - one\n\n        entries:\n    dependencies:\n%s    digest: %s\n    urls:\n    - %s\n    version: %s\n",
				strings.Repeat("    - name: dependency\n      version: 9.9.9\n", 20), e.Digest, e.URLs[0], e.Version)
		}
	}
	return append(index, "generated: now\n"...), want
}

func TestALargeIndexIsParsedOnlyInPieces(t *testing.T) {
	index, want := largeIndex(10_000)
	got, err := parseIndex(index)
	if err != nil || !cmp.Equal(want, got) {
		t.Errorf("the entries differ, with error %v", err)
	}
	if got.size() > int64(len(index)/4) {
		t.Errorf("kept %d bytes of %d", got.size(), len(index))
	}
	if _, err := parseIndex([]byte(strings.ReplaceAll(string(index), "entries:", `"entries":`))); !errors.Is(err, errIndexStyle) {
		t.Errorf("got %v for an index that cannot be cut", err)
	}
}
