#!/usr/bin/env bash
# Fails if go.mod is untidy or a generated file is out of date. It generates in
# a copy, so it leaves the working tree alone and ignores what is committed.
set -euo pipefail
cd "$(dirname "$0")/.."

go mod tidy -diff || { echo "go.mod is untidy: run go mod tidy" >&2; exit 1; }
go mod tidy -C examples/typed -diff || { echo "The example's go.mod is untidy: run go mod tidy -C examples/typed" >&2; exit 1; }

# One path for each checkout, because Go's build cache is keyed by directory.
copy=$PWD/bin/verify
rm -rf "$copy"
mkdir -p "$copy/bin" bin/tools
trap 'rm -rf "$copy"' EXIT
cp -R manifests pkg go.mod go.sum hack internal tools "$copy"
ln -s "$PWD/bin/tools" "$copy/bin/tools"

"$copy/hack/generate.sh"
for generated in manifests pkg docs/api.md; do
  diff -ru "$generated" "$copy/$generated" || { echo "Generated files are out of date: run make generate" >&2; exit 1; }
done
echo "go.mod is tidy and the generated files are current"
