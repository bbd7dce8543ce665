// Package manifest reads the files that -f names, as kubectl would, and says which pods
// their workloads would make.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"coppice.dev/coppice/internal/yamlfile"
)

// Stdin is what messages call the file "-".
const Stdin = "<stdin>"

var extensions = []string{"yaml", "yml", "json"}

// Files are the values of -f and -R.
type Files struct {
	names     []string
	recursive bool
}

// AddFlags gives a command -f and -R.
func AddFlags(command *cobra.Command) *Files {
	f := &Files{}
	command.Flags().StringSliceVarP(&f.names, "filename", "f", nil, "a `file` or directory of manifests, or - for standard input; may be repeated")
	command.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "read the directories inside those of -f too")
	cobra.CheckErr(command.MarkFlagFilename("filename", extensions...))
	return f
}

// A Document is one object in a file.
type Document struct {
	*yamlfile.Node
	// Type is as it was written, or as the List around the document implies. Only a map has one.
	Type schema.GroupVersionKind
}

// Read returns the documents, and the faults of the files that are not YAML.
// Args are more names, so that -f *.yaml works.
func (f *Files) Read(ctx context.Context, stdin io.Reader, args []string) (documents []Document, faults []*yamlfile.Error, err error) {
	if len(f.names) == 0 {
		return nil, nil, errors.New("name the manifests with -f FILE, -f DIRECTORY or -f -")
	}
	for _, name := range slices.Concat(f.names, args) {
		paths, err := f.expand(name)
		if err != nil {
			return nil, nil, err
		}
		for _, path := range paths {
			found, err := readFile(ctx, path, stdin)
			if fault, ok := errors.AsType[*yamlfile.Error](err); ok {
				faults = append(faults, fault)
			} else if err != nil {
				return nil, nil, err
			}
			documents = append(documents, found...)
		}
	}
	if len(documents)+len(faults) == 0 {
		return nil, nil, fmt.Errorf("there are no objects in %s", strings.Join(f.names, ", "))
	}
	return documents, faults, nil
}

func (f *Files) expand(name string) (paths []string, err error) {
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		return nil, errors.New("-f does not fetch URLs: download the file, or pipe it to -f -")
	}
	if info, err := os.Stat(name); name == "-" || err != nil || !info.IsDir() {
		return []string{name}, nil //nolint:nilerr // Reading it will fail in the same way.
	}
	err = fs.WalkDir(os.DirFS(name), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("in %s: %w", name, err)
		case entry.IsDir() && path != "." && !f.recursive:
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(extensions, strings.TrimPrefix(filepath.Ext(path), ".")):
			paths = append(paths, filepath.Join(name, path))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s has no .yaml, .yml or .json file: for those in its subdirectories, add -R", name)
	}
	return paths, err
}

func readFile(ctx context.Context, path string, stdin io.Reader) ([]Document, error) {
	read := os.ReadFile
	if path == "-" {
		path, read = Stdin, func(string) ([]byte, error) { return ReadStdin(ctx, stdin) }
	}
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadStdin lets Ctrl-C end the wait for a terminal's input.
func ReadStdin(ctx context.Context, in io.Reader) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(in)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Parse returns the documents in a file's contents, with the items of each List in its place.
func Parse(file string, data []byte) (documents []Document, err error) {
	nodes, err := yamlfile.Read(file, data)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		documents = append(documents, unlist(node, schema.GroupVersionKind{})...)
	}
	return documents, nil
}

func unlist(node *yamlfile.Node, implied schema.GroupVersionKind) (documents []Document) {
	if node.Kind != yamlfile.Map {
		return []Document{{Node: node}}
	}
	d := Document{Node: node, Type: implied}
	if node.Get("kind") != nil || node.Get("apiVersion") != nil {
		d.Type = schema.FromAPIVersionAndKind(d.TextAt("apiVersion"), d.TextAt("kind"))
	}
	item, isList := strings.CutSuffix(d.Type.Kind, "List")
	if items := node.Get("items"); isList && items != nil && (items.Kind == yamlfile.List || items.Kind == yamlfile.Null) {
		for _, child := range items.Children {
			documents = append(documents, unlist(child, d.Type.GroupVersion().WithKind(item))...)
		}
		return documents
	}
	return []Document{d}
}

// TextAt returns the single value that the keys lead to, or "".
func (d Document) TextAt(keys ...string) string {
	if node := d.Get(keys...); node != nil {
		return node.Text
	}
	return ""
}
