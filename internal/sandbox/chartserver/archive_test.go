package chartserver

import (
	"bytes"
	"testing"
	"testing/fstest"
	"time"
)

func TestPackageIgnoresTimesAndModes(t *testing.T) {
	data := []byte("{name: web, version: 1.0.0}")
	first, err := Package(fstest.MapFS{chartFile: {Data: data}})
	if err != nil {
		t.Fatal(err)
	}
	second, err := Package(fstest.MapFS{chartFile: {Data: data, Mode: 0o755, ModTime: time.Now()}})
	if err != nil || !bytes.Equal(first, second) {
		t.Errorf("the second archive differs, with error %v", err)
	}
}

func TestOnlyTheTopChartFileMatters(t *testing.T) {
	archive, err := Package(fstest.MapFS{
		"A/" + chartFile:     {Data: []byte("{name: inner, version: 9.0.0}")},
		chartFile:            {Data: []byte("{name: web, version: 1.0.0}")},
		"values.yaml":        {Data: []byte("{")},
		"charts/garbage.tgz": {Data: []byte("garbage")},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := metadataOf(archive); err != nil || !got.is("web", "1.0.0") {
		t.Errorf("got %+v, %v; want web 1.0.0", got, err)
	}
}

func TestPackageNeedsANameAndAVersion(t *testing.T) {
	for name, chart := range map[string]fstest.MapFS{
		"no Chart.yaml": {"values.yaml": {}},
		"no version":    {chartFile: {Data: []byte("name: web")}},
		"not YAML":      {chartFile: {Data: []byte("{")}},
	} {
		if _, err := Package(chart); err == nil {
			t.Errorf("%s: got no error", name)
		}
	}
}
