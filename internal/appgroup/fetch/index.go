package fetch

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	maxIndexBytes = 128 << 20
	// Parsing YAML takes tens of times its size in memory, so an index is parsed
	// in pieces of about pieceBytes, and nothing over maxPieceBytes is parsed at once.
	pieceBytes    = 64 << 10
	maxPieceBytes = 8 << 20

	errNotAnIndex failure = "index.yaml is not a chart repository's index; check chart.url"
	errIndexStyle failure = "index.yaml is malformed, or too large for its layout; write it again with helm repo index"
)

// entries are the versions of each chart in an index.
type entries map[string][]entry

// An entry is the little that is kept of a version.
type entry struct {
	Version string   `json:"version"`
	URLs    []string `json:"urls"`
	Digest  string   `json:"digest"`
}

func (es entries) size() int64 {
	const chartOverhead, entryOverhead, urlOverhead = 96, 96, 32
	size := 0
	for name, versions := range es {
		size += chartOverhead + len(name)
		for _, e := range versions {
			size += entryOverhead + len(e.Version) + len(e.Digest)
			for _, url := range e.URLs {
				size += urlOverhead + len(url)
			}
		}
	}
	return int64(size)
}

// parseIndex accepts YAML and, like Helm, JSON.
func parseIndex(data []byte) (entries, error) {
	if all, ok := parseInPieces(data); ok {
		return all, nil
	}
	unmarshal := yaml.Unmarshal
	if json.Valid(data) {
		unmarshal = json.Unmarshal
	} else if len(data) > maxPieceBytes {
		return nil, errIndexStyle
	}
	var file struct {
		APIVersion string  `json:"apiVersion" yaml:"apiVersion"`
		Entries    entries `json:"entries"`
	}
	if err := unmarshal(data, &file); err != nil || file.APIVersion == "" {
		return nil, errNotAnIndex
	}
	return file.Entries, nil
}

// parseInPieces handles the block style that tools write. It fails on any
// other, and where a cut severs something, such as an alias from its anchor.
func parseInPieces(data []byte) (entries, bool) {
	_, body, _ := bytes.Cut(data, []byte("\nentries:\n"))
	all := entries{}
	for piece := range pieces(body) {
		var some entries
		if len(piece) > maxPieceBytes || yaml.Unmarshal(piece, &some) != nil {
			return nil, false
		}
		for name, versions := range some {
			all[name] = append(all[name], versions...)
		}
	}
	return all, len(all) > 0
}

// pieces cuts what follows "entries:" before each chart, and between the
// versions of a long one. Each piece starts with the line that names its chart.
func pieces(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var heading, piece []byte
		var chartIndent, versionIndent int // Zero until seen.
		for line := range bytes.Lines(body) {
			text := bytes.TrimSpace(line)
			indent := len(line) - len(bytes.TrimLeft(line, " "))
			cut := false
			switch {
			case len(text) == 0 || text[0] == '#':
			case indent == 0:
				yield(piece)
				return
			case text[0] == '-' && (versionIndent == 0 || indent == versionIndent):
				versionIndent, cut = indent, len(piece) > pieceBytes
			case chartIndent == 0 || indent == chartIndent:
				chartIndent, versionIndent, cut = indent, 0, true
				heading, line = line, nil
			}
			if cut {
				if !yield(piece) {
					return
				}
				piece = slices.Clone(heading)
			}
			piece = append(piece, line...)
		}
		yield(piece)
	}
}
