// Package installer renders the embedded chart without a cluster, for the sandbox and
// for manifests/install.yaml.
package installer

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"coppice.dev/coppice/manifests"
)

// Render returns the objects of the templates that match any pattern, such as "rbac/*",
// as YAML in the order of installation. No pattern means all. Values are YAML too.
// Hooks are left out.
func Render(ctx context.Context, values string, patterns ...string) (string, error) {
	files, err := render(ctx, values)
	if err != nil {
		return "", err
	}
	for name := range files {
		_, template, _ := strings.Cut(name, "/templates/")
		wanted := len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, template) // A bad pattern matches nothing.
			return matched
		})
		if !wanted || template == "NOTES.txt" {
			delete(files, name)
		}
	}
	_, objects, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	for _, object := range objects {
		if object.Head.Kind != "" {
			fmt.Fprintf(&all, "---\n%s\n", strings.TrimSpace(object.Content))
		}
	}
	return all.String(), nil
}

func render(ctx context.Context, values string) (map[string]string, error) {
	var files []*archive.BufferedFile
	err := fs.WalkDir(manifests.FS, "chart", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := manifests.FS.ReadFile(name)
		files = append(files, &archive.BufferedFile{Name: strings.TrimPrefix(name, "chart/"), Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	chart, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	given, err := common.ReadValues([]byte(values))
	if err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{Name: "coppice", Namespace: manifests.Namespace, Revision: 1, IsInstall: true}
	scope, err := util.ToRenderValues(chart, given, release, common.DefaultCapabilities)
	if err != nil {
		return nil, err
	}
	return engine.Engine{}.RenderWithContext(ctx, chart, scope)
}

// Namespace is the one object that the chart needs and cannot hold, as Helm keeps its records there.
const Namespace = `apiVersion: v1
kind: Namespace
metadata:
  name: ` + manifests.Namespace + `
  labels:
    coppice.dev/protected: "true"
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
`
