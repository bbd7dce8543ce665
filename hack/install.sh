#!/usr/bin/env bash
# Usage: hack/install.sh PROGRAM...
# Copies the programs to where `go install` would put them. They keep their
# names, because the sandbox looks for the others beside itself.
set -euo pipefail

dir=$(go env GOBIN)
gopath=$(go env GOPATH)
dir=${dir:-${gopath%%:*}/bin}

# This reads what the linker recorded, so it never runs a stranger's program.
is_ours() {
  [[ -f $1 && ! -L $1 && $(go version -m "$1" 2>/dev/null) == *$'\tpath\tcoppice.dev/coppice/cmd/'* ]]
}

# Names such as "controller" may well be taken. Check them all before changing any.
for program in "$@"; do
  target=$dir/${program##*/}
  if [[ -d $target ]]; then
    echo "Installed nothing: $target is a directory. Choose another GOBIN." >&2
    exit 1
  elif [[ ${FORCE:-} != 1 && (-e $target || -L $target) ]] && ! is_ours "$target"; then
    echo "Installed nothing: $target is a link, or is not Coppice's. Choose another GOBIN, or replace it with FORCE=1." >&2
    exit 1
  fi
done

mkdir -p "$dir"
for program in "$@"; do
  target=$dir/${program##*/}
  verb=Installed
  [[ -e $target ]] && verb=Replaced
  # A rename leaves a running copy alone, and does not write through a link.
  install -m 755 "$program" "$target.$$"
  mv -f "$target.$$" "$target"
  echo "$verb $target"
done
# kubectl completes a plugin's arguments by running a program of this name.
completer=$dir/kubectl_complete-coppice
if [[ -f $dir/kubectl-coppice && ! -e $completer && ! -L $completer ]]; then
  ln -s kubectl-coppice "$completer"
  echo "Linked $completer"
fi
[[ :$PATH: == *":$dir:"* ]] || echo "$dir is not in your PATH"
