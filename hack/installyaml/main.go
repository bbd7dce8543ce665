// Command installyaml prints the chart as it renders with its default values.
package main

import (
	"context"
	"fmt"
	"log"

	"coppice.dev/coppice/internal/sandbox/installer"
)

func main() {
	objects, err := installer.Render(context.Background(), "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print("# Generated from manifests/chart by `make generate`. DO NOT EDIT.\n", installer.Namespace, objects)
}
