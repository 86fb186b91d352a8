#!/usr/bin/env bash
# Builds an archive of the binary for each platform, and their checksums.
#
#   dist.sh OUTPUT_DIR VERSION OS/ARCH...
set -euo pipefail

(($# >= 3)) || { echo "usage: ${0##*/} OUTPUT_DIR VERSION OS/ARCH..." >&2; exit 2; }
mkdir -p "$1"
output=$(cd "$1" && pwd)
version=$2
shift 2
cd "$(dirname "$0")/.."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=()
for platform; do
  os=${platform%/*} arch=${platform#*/}
  name=function-cuegraph_${version}_${os}_$arch
  echo "dist: building $name" >&2
  mkdir "$stage/$name"
  cp LICENSE "$stage/$name"
  hack/build.sh "$stage/$name/" "$version" "$os" "$arch"

  if [[ $os == windows ]]; then
    archive=$name.zip
    (cd "$stage/$name" && zip -q -X "../$archive" -- *)
  else
    archive=$name.tar.gz
    (cd "$stage/$name" && tar -czf "../$archive" -- *)
  fi
  archives+=("$archive")
done

# Nothing reaches the output until every platform has built.
cd "$stage"
sha256sum "${archives[@]}" >checksums.txt
mv "${archives[@]}" checksums.txt "$output"
