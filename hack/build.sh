#!/usr/bin/env bash
# Builds the static binary of a release.
#
#   build.sh OUTPUT VERSION OS ARCH
set -euo pipefail

CGO_ENABLED=0 GOOS=$3 GOARCH=$4 exec go build -trimpath \
  -ldflags "-s -w -X github.com/functioncuegraph/function-cuegraph/internal/cli.version=$2" -o "$1" .
