#!/usr/bin/env bash
# Usage: hack/build.sh [BUILD FLAGS] -- PACKAGES
# Builds the packages into bin/ and shows progress, because a first build
# compiles most of Kubernetes and `go build` would be silent for minutes.
# If GOOS or GOARCH name another platform, they go into bin/OS-ARCH/.
set -euo pipefail

flags=()
while [[ $1 != -- ]]; do
  flags+=("$1")
  shift
done
shift

out=bin
platform=$(go env GOOS)-$(go env GOARCH)
[[ $platform == "$(go env GOHOSTOS)-$(go env GOHOSTARCH)" ]] || out=bin/$platform

# This also downloads the modules that are missing, and names each.
total=$(go list -deps -f '{{if .Stale}}{{.ImportPath}}{{end}}' "$@" | wc -l)
total=$((total))
if ((total > 500)); then
  echo "Compiling $total packages, most of them Kubernetes itself. This takes minutes, and only once."
fi

# A terminal gets one line that is rewritten; a log gets a line every ten seconds.
report() {
  local line compiled=0 shown=$SECONDS clear=''
  [[ -t 1 ]] && clear=$'\r\033[K'
  while IFS= read -r line; do
    if [[ ! $line =~ ^[[:alnum:]_./~-]+$ ]]; then
      printf '%s%s\n' "$clear" "$line" >&2 # a compiler's message, not a package
      continue
    fi
    compiled=$((compiled < total ? compiled + 1 : total))
    if [[ -n $clear ]]; then
      printf '%s[%d/%d] %ds %.55s' "$clear" "$compiled" "$total" "$SECONDS" "$line"
    elif ((SECONDS - shown >= 10)); then
      printf '[%d/%d] %ds %s\n' "$compiled" "$total" "$SECONDS" "$line"
      shown=$SECONDS
    fi
  done
  printf '%s' "$clear"
}

go build -v "${flags[@]}" -o "$out/" "$@" 2>&1 | report
echo "Built ${*/#.\/cmd/$out} in ${SECONDS}s"
