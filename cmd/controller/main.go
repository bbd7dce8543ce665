// Command controller runs Coppice's controllers, its admission webhooks, and Katalogs.
package main

import "coppice.dev/coppice/pkg/katalog"

func main() { katalog.Main() }
