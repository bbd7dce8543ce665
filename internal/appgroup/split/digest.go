package split

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// digestBytes makes a digest short enough for a label value.
const digestBytes = 28

// A digest hashes a sequence of items, each with its length so that none run together.
type digest struct {
	hash hash.Hash
	err  error
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) add(data []byte) {
	fmt.Fprintf(d.hash, "%d:", len(data))
	d.hash.Write(data)
}

// addJSON relies on encoding/json to sort keys.
func (d *digest) addJSON(value any) {
	data, err := json.Marshal(value)
	if err != nil {
		// The encoder's message quotes the value.
		d.err = errors.New("the values hold something that JSON cannot, such as NaN: write it as a string")
	}
	d.add(data)
}

func (d *digest) addFiles(files []*common.File) {
	d.addJSON(len(files))
	for _, file := range files {
		d.add([]byte(file.Name))
		d.add(file.Data)
	}
}

// addChart adds a tree of charts, less their values. Chart.lock is left out: it has a
// timestamp, and templates cannot see it.
func (d *digest) addChart(top *chart.Chart) {
	walk(top, func(c *chart.Chart) {
		d.addJSON(c.Metadata)
		d.add(c.Schema)
		d.addFiles(c.Templates)
		d.addFiles(c.Files)
		d.addJSON(len(c.Dependencies()))
	})
}

func (d *digest) sum() (string, error) {
	return hex.EncodeToString(d.hash.Sum(nil)[:digestBytes]), d.err
}
