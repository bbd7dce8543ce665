package fetch

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "crypto/sha256" // For go-digest.
	"errors"
	"io"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Limits on the search for Chart.yaml, which is as far as an archive is unpacked here.
const (
	maxUnpackedBytes  = 100 << 20
	maxChartFileBytes = 1 << 20
)

// An archive is a download that has passed every check.
type archive struct {
	data   []byte
	digest digest.Digest
	// version is that in Chart.yaml.
	version string
}

type chartFile struct{ Name, Version string }

func (a archive) size() int64 { return itemOverhead + int64(cap(a.data)) }

func (a archive) chart(version string) Chart {
	return Chart{Version: version, Digest: a.digest.String(), Archive: a.data}
}

func isSHA256(d digest.Digest) bool { return d.Validate() == nil && d.Algorithm() == digest.SHA256 }

func (f *Fetcher) errChartTooLarge() error {
	return failf("the archive is larger than %s; an administrator can raise applicationGroups.maxChartSize",
		resource.NewQuantity(f.options.MaxChartBytes, resource.BinarySI))
}

// receive reads the archive that key names, checks it and caches it. An index
// need not give a digest; without one, nothing could tell when a copy is stale.
func (f *Fetcher) receive(key cacheKey, body io.Reader, announced int64) (archive, error) {
	data, err := readAtMost(body, announced, f.options.MaxChartBytes)
	if errors.Is(err, errTooLarge) {
		return archive{}, f.errChartTooLarge()
	} else if err != nil {
		return archive{}, err
	}
	received := archive{data: data, digest: digest.FromBytes(data)}
	if key.digest != "" && key.digest != received.digest {
		return archive{}, errDigest
	}
	file, err := readChartFile(data)
	if err != nil {
		return archive{}, failf("the download is not a chart archive with a valid Chart.yaml; package and publish it again")
	}
	if file.Name != path.Base(key.name) {
		return archive{}, failf("the archive holds the chart %.64q; check chart.name, or publish it under its own name", file.Name)
	}
	received.version = file.Version
	if key.digest != "" {
		f.cache.put(key, received)
	}
	return received, nil
}

func readChartFile(data []byte) (chartFile, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return chartFile{}, err
	}
	files := tar.NewReader(io.LimitReader(unzipped, maxUnpackedBytes))
	for {
		header, err := files.Next()
		if err != nil {
			return chartFile{}, err
		}
		// Helm ignores the top folder's name, and accepts Windows paths.
		if _, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/"); path.Clean(name) == "Chart.yaml" {
			var file chartFile
			err := yaml.NewDecoder(io.LimitReader(files, maxChartFileBytes)).Decode(&file)
			return file, err
		}
	}
}
