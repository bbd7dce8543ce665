package chartserver

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/yaml"
)

const chartFile = "Chart.yaml"

// metadata is as much of Chart.yaml as the server needs.
type metadata struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Name       string `json:"name"`
	Version    string `json:"version"`
}

func (m metadata) is(name, version string) bool { return m.Name == name && m.Version == version }

// Package makes a .tgz of a folder that has Chart.yaml at its root. The result
// depends only on the files' names and contents.
func Package(chart fs.FS) ([]byte, error) {
	data, err := fs.ReadFile(chart, chartFile)
	if err != nil {
		return nil, err
	}
	m, err := parseMetadata(data)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	err = fs.WalkDir(chart, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(chart, name)
		if err != nil {
			return err
		}
		if err := files.WriteHeader(&tar.Header{Name: path.Join(m.Name, name), Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err = files.Write(data)
		return err
	})
	if err := errors.Join(err, files.Close(), zipped.Close()); err != nil {
		return nil, fmt.Errorf("packaging %s: %w", m.Name, err)
	}
	return archive.Bytes(), nil
}

// metadataOf reads an archive as far as its Chart.yaml.
func metadataOf(archive []byte) (metadata, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return metadata{}, fmt.Errorf("unpacking the archive: %w", err)
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return metadata{}, fmt.Errorf("looking for %s in the archive: %w", chartFile, err)
		}
		if _, name, _ := strings.Cut(header.Name, "/"); name != chartFile {
			continue
		}
		data, err := io.ReadAll(files)
		if err != nil {
			return metadata{}, fmt.Errorf("reading %s: %w", chartFile, err)
		}
		return parseMetadata(data)
	}
}

func parseMetadata(data []byte) (metadata, error) {
	var m metadata
	if err := yaml.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("parsing %s: %w", chartFile, err)
	}
	if m.Name == "" || m.Version == "" {
		return m, fmt.Errorf("%s needs a name and a version", chartFile)
	}
	return m, nil
}
