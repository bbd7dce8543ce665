package chartserver

import (
	"bytes"
	"net/http"
	"strconv"
	"time"

	"sigs.k8s.io/yaml"
)

type indexEntry struct {
	metadata
	URLs   []string `json:"urls"`
	Digest string   `json:"digest"`
}

func (u upload) fileName() string { return u.Name + "-" + u.Version + ".tgz" }

func (s *Server) serveIndex(w http.ResponseWriter, r *http.Request) {
	entries := map[string][]indexEntry{}
	for _, u := range s.catalog.list() {
		if !u.replaced {
			entries[u.Name] = append(entries[u.Name], indexEntry{u.metadata, []string{u.fileName()}, u.archive.digest.Encoded()})
		}
	}
	index, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	newBlob(index).serve(w, r, "application/yaml")
}

func (s *Server) serveArchive(w http.ResponseWriter, r *http.Request) {
	for _, u := range s.catalog.list() {
		if !u.replaced && u.fileName() == r.PathValue("file") {
			u.archive.serve(w, r, "application/gzip")
			return
		}
	}
	http.NotFound(w, r)
}

// serve answers GET and HEAD, conditional or not.
func (b blob) serve(w http.ResponseWriter, r *http.Request, mediaType string) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("ETag", strconv.Quote(b.digest.String()))
	w.Header().Set("Docker-Content-Digest", b.digest.String())
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(b.data))
}
