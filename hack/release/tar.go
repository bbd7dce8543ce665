package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

const (
	plain      fs.FileMode = 0o644
	executable fs.FileMode = 0o755
)

type file struct {
	data []byte
	mode fs.FileMode
}

// tree holds files by their slash-separated, relative paths.
type tree map[string]file

// tar depends on nothing but the tree: not on the clock, the umask or the user.
func (t tree) tar() ([]byte, error) {
	headers := map[string]tar.Header{}
	for name, f := range t {
		headers[name] = tar.Header{Typeflag: tar.TypeReg, Mode: int64(f.mode), Size: int64(len(f.data))}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			headers[dir+"/"] = tar.Header{Typeflag: tar.TypeDir, Mode: int64(executable)}
		}
	}
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header := headers[name]
		header.Name, header.ModTime = name, epoch
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(t[name].data); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return packed.Bytes(), err
}

// epoch dates everything. It is not 1970, of which GNU tar warns.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// untar returns the regular files of an archive.
func untar(archive io.Reader) (tree, error) {
	files := tree{}
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		data, err := io.ReadAll(reader)
		if err != nil {
			return nil, err
		}
		files[header.Name] = file{data, header.FileInfo().Mode()}
	}
}
