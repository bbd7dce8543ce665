package split

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
)

const maxUnpackedBytes = 100 << 20

var errTooLarge = fmt.Errorf("the chart unpacks to more than %d MiB, counting nested archives: leave large files out with .helmignore", maxUnpackedBytes>>20)

// A budget is the number of bytes left to unpack. Helm gives each nested archive a new one.
type budget int64

// unpack returns the files of an archive. It keeps none until it knows that all of them fit.
func (b *budget) unpack(data []byte) ([]*archive.BufferedFile, error) {
	err := b.charge(data)
	if errors.Is(err, errTooLarge) {
		return nil, err
	}
	var files []*archive.BufferedFile
	if err == nil {
		files, err = archive.LoadArchiveFiles(bytes.NewReader(data))
	}
	if err != nil {
		return nil, fmt.Errorf("not a chart archive (%w): use one made by `helm package`", err)
	}
	return files, nil
}

// charge counts tar's headers too, so that there cannot be endless empty files.
func (b *budget) charge(data []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	stream := &io.LimitedReader{R: unzipped, N: int64(*b)}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		switch {
		case stream.N <= 0, err == nil && header.Size >= stream.N:
			return errTooLarge
		case errors.Is(err, io.EOF):
			*b = budget(stream.N)
			return nil
		case err != nil:
			return err
		}
		// A sparse file is larger than what it takes from the stream.
		left := stream.N - header.Size
		if _, err := io.Copy(io.Discard, entries); err != nil {
			return err
		}
		stream.N = left
	}
}
