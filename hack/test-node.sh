#!/usr/bin/env bash
# Usage: hack/test-node.sh
# Gathers what test/node needs, and runs it in network, mount and pid namespaces
# of its own. Nothing that it starts can reach a network or outlive it.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

# NODE_TOOLS is a conda prefix that has these packages, or is to get them.
tools=${NODE_TOOLS:-$PWD/bin/tools/node}
conda=(kubernetes-node=1.34.3 kubernetes-helm=4.2.0 runc)
# Debian's packages, each with a file that shows that it is there.
debian=(containerd:containerd containernetworking-plugins:/usr/lib/cni/bridge nftables:nft iproute2:ip util-linux:unshare)

fail() { echo "test-node: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

[[ $(uname) == Linux && $EUID == 0 ]] || fail "a kubelet needs Linux and root"

missing=()
for package in "${debian[@]}"; do
  have "${package#*:}" || missing+=("${package%:*}")
done
if ((${#missing[@]})); then
  have apt-get || fail "install the equivalents of Debian's ${missing[*]}, with the CNI plugins in /usr/lib/cni"
  echo "Installing Debian's ${missing[*]}"
  apt-get update -qq
  # Without --no-remove, containerd could displace Docker's own build of it.
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-remove --no-install-recommends "${missing[@]}"
fi

missing=()
for program in kubelet kube-proxy helm runc; do
  have "$tools/bin/$program" || missing+=("$program")
done
if ((${#missing[@]})); then
  [[ ! -e $tools ]] || fail "$tools lacks ${missing[*]}: delete it, or add conda-forge's ${conda[*]}"
  have micromamba || fail "install micromamba, or set NODE_TOOLS to a prefix with conda-forge's ${conda[*]}"
  echo "Installing conda-forge's ${conda[*]} in $tools"
  micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "${conda[@]}"
fi
PATH=$(realpath "$tools")/bin:$PATH

# All building happens out here, where modules can be downloaded.
work=$(mktemp -d -t coppice-node-XXXXXX)
for tag in "" next; do
  make --no-print-directory images DIST="$work/images" TAG="$tag" REGISTRY= PLATFORMS=
done
go build -ldflags '-s -w' -o "$work/bin/" ./test/node/workload
go run -ldflags '-s -w' ./hack/release images --bin "$work/bin" --out "$work/images" --tag test workload
go test -c -vet=off -ldflags '-s -w' -o "$work/bin/" ./test/node

status=0
(cd test/node && COPPICE_NODE_DIR=$work unshare --net --mount --pid --fork --kill-child --mount-proc \
  "$work/bin/node.test" -test.v -test.timeout 20m) || status=$?
((status == 0)) || fail "failed; the logs are in $work"
rm -rf "$work"
