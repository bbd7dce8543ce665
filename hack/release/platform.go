package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// platform is a GOOS and a GOARCH.
type platform struct{ os, arch string }

var host = platform{runtime.GOOS, runtime.GOARCH}

func (p platform) String() string { return p.os + "/" + p.arch }

// slug is the platform as part of a file's name.
func (p platform) slug() string { return p.os + "-" + p.arch }

func parsePlatforms(words []string) ([]platform, error) {
	var platforms []platform
	for _, word := range words {
		parts := strings.Split(word, "/")
		if len(parts) != 2 || slices.Contains(parts, "") {
			return nil, fmt.Errorf("platform %q: write OS/ARCH, as in linux/arm64", word)
		}
		if p := (platform{parts[0], parts[1]}); !slices.Contains(platforms, p) {
			platforms = append(platforms, p)
		}
	}
	return platforms, nil
}

// binDir is a directory of programs, laid out as hack/build.sh does it.
type binDir string

func (d binDir) read(program string, p platform) ([]byte, error) {
	if p == host {
		return os.ReadFile(filepath.Join(string(d), program))
	}
	return os.ReadFile(filepath.Join(string(d), p.slug(), program))
}
