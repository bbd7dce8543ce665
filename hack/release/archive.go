package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"coppice.dev/coppice/internal/version"
)

const (
	chartDir      = "manifests/chart"
	checksumsFile = "SHA256SUMS"
)

// shipped keep their paths in an archive, so that the commands in the docs work there too.
var shipped = []string{"README.md", "docs", "examples", "manifests/install.yaml", chartDir}

// writeRelease writes an archive for each platform, the packaged chart, and their checksums.
func writeRelease(o options, programs []string, log io.Writer) error {
	if err := os.MkdirAll(o.out, executable); err != nil {
		return err
	}
	chart, err := packageChart(o.out)
	if err != nil {
		return fmt.Errorf("packaging %s: %w", chartDir, err)
	}
	paths := []string{chart}
	for _, p := range o.platforms {
		archive, err := writeArchive(o, programs, p)
		if err != nil {
			return fmt.Errorf("archiving %s: %w", p, err)
		}
		paths = append(paths, archive)
	}
	checksums := filepath.Join(o.out, checksumsFile)
	if err := writeChecksums(checksums, paths); err != nil {
		return err
	}
	for _, path := range append(paths, checksums) {
		fmt.Fprintln(log, "Wrote", path)
	}
	return nil
}

// packageChart does what `helm package` does.
func packageChart(out string) (string, error) {
	chart, err := loader.LoadDir(chartDir)
	if err != nil {
		return "", err
	}
	return chartutil.Save(chart, out)
}

func writeArchive(o options, programs []string, p platform) (string, error) {
	top := fmt.Sprintf("coppice-%s-%s", version.Version, p.slug())
	files, err := readShipped(os.DirFS("."), top)
	if err != nil {
		return "", err
	}
	for _, program := range programs {
		binary, err := o.bin.read(program, p)
		if err != nil {
			return "", err
		}
		files[path.Join(top, "bin", program)] = file{binary, executable}
	}
	packed, err := files.tar()
	if err != nil {
		return "", err
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err = zipper.Write(packed)
	archive := filepath.Join(o.out, top+".tar.gz")
	if err := errors.Join(err, zipper.Close()); err != nil {
		return "", err
	}
	return archive, os.WriteFile(archive, zipped.Bytes(), plain)
}

// readShipped returns the shipped files, but for Go source, under the directory top.
func readShipped(checkout fs.FS, top string) (tree, error) {
	files := tree{}
	add := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) == ".go" {
			return err
		}
		data, err := fs.ReadFile(checkout, name)
		files[path.Join(top, name)] = file{data, plain}
		return err
	}
	for _, root := range shipped {
		if err := fs.WalkDir(checkout, root, add); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// writeChecksums writes what `sha256sum --check` reads.
func writeChecksums(name string, paths []string) error {
	var sums []byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), filepath.Base(path))
	}
	return os.WriteFile(name, sums, plain)
}
