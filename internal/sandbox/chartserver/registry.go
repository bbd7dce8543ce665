package chartserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Helm's media types. Importing them would link in all of its registry client.
const (
	configMediaType = "application/vnd.cncf.helm.config.v1+json"
	chartMediaType  = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// tag is the version as Helm spells it in a registry, which allows no plus sign.
func (u upload) tag() string { return strings.ReplaceAll(u.Version, "+", "_") }

// describe makes what `helm push` sends along with an archive.
func describe(u upload) (config, manifest blob, err error) {
	data, err := json.Marshal(u.metadata)
	if err != nil {
		return blob{}, blob{}, err
	}
	config = newBlob(data)
	data, err = json.Marshal(ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: ocispec.MediaTypeImageManifest,
		Config:    config.descriptor(configMediaType),
		Layers:    []ocispec.Descriptor{u.archive.descriptor(chartMediaType)},
	})
	return config, newBlob(data), err
}

func (b blob) descriptor(mediaType string) ocispec.Descriptor {
	return ocispec.Descriptor{MediaType: mediaType, Digest: b.digest, Size: int64(len(b.data))}
}

// uploadsFor returns the uploads of the chart that a request names.
func (s *Server) uploadsFor(r *http.Request) []upload {
	return slices.DeleteFunc(s.catalog.list(), func(u upload) bool { return u.Name != r.PathValue("name") })
}

func (s *Server) serveTags(w http.ResponseWriter, r *http.Request) {
	var tags []string
	for _, u := range s.uploadsFor(r) {
		tags = append(tags, u.tag())
	}
	if len(tags) == 0 {
		notFound(w, "NAME_UNKNOWN")
		return
	}
	slices.Sort(tags)
	writeJSON(w, http.StatusOK, map[string]any{"name": "charts/" + r.PathValue("name"), "tags": slices.Compact(tags)})
}

func (s *Server) serveManifest(w http.ResponseWriter, r *http.Request) {
	reference := r.PathValue("reference")
	for _, u := range s.uploadsFor(r) {
		if u.manifest.digest.String() == reference || !u.replaced && u.tag() == reference {
			u.manifest.serve(w, r, ocispec.MediaTypeImageManifest)
			return
		}
	}
	notFound(w, "MANIFEST_UNKNOWN")
}

func (s *Server) serveBlob(w http.ResponseWriter, r *http.Request) {
	for _, u := range s.uploadsFor(r) {
		for _, b := range []blob{u.config, u.archive} {
			if b.digest.String() == r.PathValue("digest") {
				b.serve(w, r, "application/octet-stream")
				return
			}
		}
	}
	notFound(w, "BLOB_UNKNOWN")
}

func notFound(w http.ResponseWriter, code string) {
	writeJSON(w, http.StatusNotFound, map[string]any{"errors": []map[string]string{{"code": code}}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
