package chartserver

import (
	"bytes"
	_ "crypto/sha256" // For go-digest.
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
)

// An upload is one published archive.
type upload struct {
	metadata
	archive, config, manifest blob
	// replaced means that a later upload has its version. As in any registry,
	// it can still be had by digest.
	replaced bool
}

// A blob is content and the digest that it had when it was published.
type blob struct {
	digest digest.Digest
	data   []byte
}

func newBlob(data []byte) blob { return blob{digest.FromBytes(data), data} }

type catalog struct {
	mu      sync.Mutex
	uploads []upload
}

// list returns a snapshot, oldest first.
func (c *catalog) list() []upload {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.uploads)
}

// Publish adds an archive to the repository and the registry, under the name
// and version in its Chart.yaml, and replaces an equal version. The rest of
// the archive may be as broken as a test needs.
func (s *Server) Publish(archive []byte) (manifestDigest string, err error) {
	chart, err := metadataOf(archive)
	if err != nil {
		return "", err
	}
	added := upload{metadata: chart, archive: newBlob(bytes.Clone(archive))}
	if added.config, added.manifest, err = describe(added); err != nil {
		return "", err
	}
	s.catalog.mu.Lock()
	defer s.catalog.mu.Unlock()
	for i, u := range s.catalog.uploads {
		if u.is(chart.Name, chart.Version) {
			s.catalog.uploads[i].replaced = true
		}
	}
	s.catalog.uploads = slices.DeleteFunc(s.catalog.uploads, func(u upload) bool { return u.manifest.digest == added.manifest.digest })
	s.catalog.uploads = append(s.catalog.uploads, added)
	return added.manifest.digest.String(), nil
}

// Withdraw removes a version from the repository and the registry.
func (s *Server) Withdraw(name, version string) {
	s.catalog.mu.Lock()
	defer s.catalog.mu.Unlock()
	s.catalog.uploads = slices.DeleteFunc(s.catalog.uploads, func(u upload) bool { return u.is(name, version) })
}

// Tamper makes both serve other bytes under a version's digest, until it is
// published again. They are as many and still unpack, so only a digest check can tell.
func (s *Server) Tamper(name, version string) {
	const gzipTimestamp = 4 // An offset that gzip's own checksum does not cover.
	s.catalog.mu.Lock()
	defer s.catalog.mu.Unlock()
	for i, u := range s.catalog.uploads {
		if u.is(name, version) {
			data := bytes.Clone(u.archive.data)
			data[gzipTimestamp]++
			s.catalog.uploads[i].archive.data = data
		}
	}
}
