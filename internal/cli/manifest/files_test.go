package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	pod := func(name string) string { return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}}\n" }
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"d/a.yaml":     pod("a") + "---\n---\n" + pod("b"),
		"d/b.json":     `{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "c"}}]}`,
		"d/notes.txt":  "not: [yaml",
		"d/sub/c.yml":  "{apiVersion: v1, kind: List, items: [" + pod("d") + "]}",
		"broken.yaml":  "a: [",
		"empty.yaml":   "# nothing\n",
		"bare/x/a.yml": pod("e"),
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, test := range map[string]struct {
		files Files
		want  string
	}{
		"a directory's manifests, and a typed List": {Files{names: []string{"d"}}, "Pod/a Pod/b Pod/c "},
		"its subdirectories with -R":                {Files{[]string{"d"}, true}, "Pod/a Pod/b Pod/c Pod/d "},
		"standard input":                            {Files{names: []string{"-"}}, "Pod/in "},
		"a broken file does not hide the next":      {Files{names: []string{"broken.yaml", "d/sub"}}, "Pod/d broken.yaml"},
		"no object":                                 {Files{names: []string{"empty.yaml"}}, "there are no objects in empty.yaml"},
		"no file":                                   {Files{names: []string{"nonesuch"}}, "open nonesuch: no such file or directory"},
		"manifests only further down":               {Files{names: []string{"bare"}}, "bare has no .yaml, .yml or .json file: for those in its subdirectories, add -R"},
	} {
		t.Run(name, func(t *testing.T) {
			documents, faults, err := test.files.Read(t.Context(), strings.NewReader(pod("in")), nil)
			var got strings.Builder
			for _, d := range documents {
				got.WriteString(d.Type.Kind + "/" + d.TextAt("metadata", "name") + " ")
			}
			for _, fault := range faults {
				got.WriteString(fault.File)
			}
			if err != nil {
				got.WriteString(err.Error())
			}
			if got.String() != test.want {
				t.Errorf("got %q, want %q", &got, test.want)
			}
		})
	}
}
