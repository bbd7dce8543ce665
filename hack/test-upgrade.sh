#!/usr/bin/env bash
# Usage: [RELEASED_BIN=DIR] hack/test-upgrade.sh [GO TEST FLAGS]
# Fills a sandbox with the last release's programs, and resumes it with those in bin/.
#
# The former are built from git once, into bin/released/. RELEASED_BIN names a
# directory that has them already.
set -euo pipefail

released=e91d3cb
programs=(sandbox scheduler controller)

bin=${RELEASED_BIN:-}
[[ -z $bin || $bin == /* ]] || bin=$PWD/$bin
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

fail() {
  echo "test-upgrade: $*" >&2
  exit 1
}

# The programs get their place only once all are whole, so a build that was cut short is not reused.
build() {
  local source=$bin-source
  git cat-file -e "$released^{commit}" 2>/dev/null ||
    fail "this checkout lacks the commit $released: fetch it (git fetch --unshallow), or set RELEASED_BIN to a directory with its programs"
  echo "Building the release $released in $bin"
  rm -rf "$source"
  mkdir -p "$source"
  git archive "$released" | tar -x -C "$source"
  MAKEFLAGS='' make --no-print-directory -C "$source" build COMMANDS="${programs[*]}" COMMIT="$released"
  mv "$source/bin" "$bin"
  rm -rf "$source"
}

if [[ -z $bin ]]; then
  bin=$PWD/bin/released/$released
  [[ -d $bin ]] || build
fi
for program in "${programs[@]}"; do
  [[ -x $bin/$program ]] || fail "$bin has no $program"
done
version=$("$bin/controller" --version)
[[ $version == *"commit $released"* ]] || fail "$bin has $version, and the release is the commit $released"

exec go test -vet=off -ldflags '-s -w' -count=1 -parallel 8 -timeout 10m -v ./test/upgrade -released "$bin" "$@"
