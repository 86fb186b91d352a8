#!/usr/bin/env bash
# Builds the function's package for each architecture, as OUTPUT_DIR/function-cuegraph-ARCH.xpkg. It needs
# Go and the crossplane command, and no Docker.
#
#   xpkg.sh OUTPUT_DIR VERSION ARCH...
set -euo pipefail

(($# >= 3)) || { echo "usage: ${0##*/} OUTPUT_DIR VERSION ARCH..." >&2; exit 2; }
mkdir -p "$1"
output=$(cd "$1" && pwd)
version=$2
shift 2
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# crossplane takes every YAML file beneath its root for an object, so the UI schemas stay behind.
mkdir "$stage/root" "$stage/examples"
cp crossplane.yaml package/cuegraph.fn.crossplane.io_*.yaml "$stage/root"

for arch; do
  hack/build.sh "$stage/binary" "$version" linux "$arch"
  go run ./hack/image "$arch" "$stage/binary" >"$stage/image.tar"
  crossplane xpkg build --package-root "$stage/root" --examples-root "$stage/examples" \
    --embed-runtime-image-tarball "$stage/image.tar" --package-file "$output/function-cuegraph-$arch.xpkg"
  echo "$output/function-cuegraph-$arch.xpkg"
done
