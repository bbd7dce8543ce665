package spec

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"coppice.dev/coppice/internal/yamlfile"
)

// A base is the directory that the files' names in nodes start from. Empty is the working one.
type base string

// rebase takes the directory that the documents share off their files' names, if those are absolute.
func rebase(documents []*yamlfile.Node) base {
	if len(documents) == 0 {
		return ""
	}
	for dir := filepath.Dir(documents[0].File); filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		names := make([]string, len(documents))
		for i, document := range documents {
			names[i], _ = filepath.Rel(dir, document.File) // A failure gives "", which is not local.
		}
		if !slices.ContainsFunc(names, func(name string) bool { return !filepath.IsLocal(name) }) {
			for i, document := range documents {
				rename(document, names[i])
			}
			return base(dir)
		}
	}
	return ""
}

func rename(node *yamlfile.Node, file string) {
	node.File = file
	for _, child := range node.Children {
		rename(child, file)
	}
}

// resolve returns the path of what is named from a directory.
func resolve(dir, name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func (b base) read(name string) ([]*yamlfile.Node, error) {
	data, err := os.ReadFile(resolve(string(b), name))
	if err != nil {
		return nil, err
	}
	return yamlfile.Read(name, data)
}

// beside resolves a path against the file that the node is in.
func (b base) beside(node *yamlfile.Node, path string) string {
	return resolve(string(b), resolve(filepath.Dir(node.File), path))
}

// readBeside reads the file that a node names.
func (b base) readBeside(node *yamlfile.Node) ([]*yamlfile.Node, error) {
	documents, err := b.read(resolve(filepath.Dir(node.File), node.Text))
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, node.Errorf("%w (a path is relative to this file)", err)
	}
	return documents, err
}
