#!/usr/bin/env bash
# Usage: [SKEW_VERSION=1.34.3] [SKEW_PREFIX=DIR] hack/test-skew.sh [GO TEST FLAGS]
# Runs the end-to-end tests against an older Kubernetes.
#
# A version with a patch number, such as 1.34.3, is that release's own programs:
# those in SKEW_PREFIX/bin, or else conda-forge's. One without, such as 1.36, is
# the sandbox's built-in programs with --emulated-version.
set -euo pipefail

version=${SKEW_VERSION:-1.34.3}
prefix=${SKEW_PREFIX:-}
[[ -z $prefix || $prefix == /* ]] || prefix=$PWD/$prefix
cd "$(dirname "$0")/.."

fail() {
  echo "test-skew: $*" >&2
  exit 1
}

# missing prints the first of the control plane's programs that the prefix lacks.
missing() {
  local name
  for name in kube-apiserver kube-controller-manager kube-scheduler; do
    [[ -x $prefix/bin/$name ]] || { echo "$name" && return; }
  done
}

install() {
  local instead="set SKEW_PREFIX to a directory whose bin/ has kube-apiserver, kube-controller-manager and kube-scheduler $version"
  command -v micromamba >/dev/null || fail "micromamba is missing: install it, or $instead"
  echo "Installing conda-forge's kubernetes-server $version in $prefix"
  rm -rf "$prefix" # an install that was cut short
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "kubernetes-server==$version" ||
    fail "could not install kubernetes-server $version from conda-forge: $instead, or emulate it with SKEW_VERSION=${version%.*}"
}

if [[ $version =~ ^1\.[0-9]+\.[0-9]+$ ]]; then
  if [[ -z $prefix ]]; then
    prefix=$PWD/bin/tools/kubernetes-$version
    [[ -z $(missing) ]] || install
  fi
  [[ -z $(missing) ]] || fail "$prefix/bin has no $(missing)"
  export COPPICE_TEST_CONTROL_PLANE=$prefix/bin
  echo "Testing against Kubernetes $version, from $prefix/bin"
elif [[ $version =~ ^1\.[0-9]+$ ]]; then
  [[ -z $prefix ]] || fail "SKEW_PREFIX needs the full version of its programs, such as SKEW_VERSION=$version.0"
  unset COPPICE_TEST_CONTROL_PLANE
  echo "Testing against the built-in control plane, emulating Kubernetes $version"
else
  fail "SKEW_VERSION is '$version': give a release such as 1.34.3, or a version to emulate such as 1.36"
fi

# The harness refuses a cluster whose API server reports another version.
export COPPICE_TEST_KUBERNETES=$version CGO_ENABLED=0

# Left out are the tests of the sandbox itself, two long ones that use no further
# API, and those of ApplicationGroups but for TestStackExample. -skip= runs them all.
exec go test -vet=off -ldflags '-s -w' -count=1 -parallel 8 -timeout 30m ./test/e2e \
  -skip '^Test(Sandbox.*|Group.*|LargeAndHardGangs|RandomStepsConverge)$' "$@"
