# The function's runtime image. make xpkg builds the same layout without Docker.
#
#   docker build --platform linux/arm64 --build-arg VERSION=v0.1.0 --tag runtime-arm64 .

# Go cross-compiles, so no stage runs under emulation.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN --mount=type=cache,target=/go/pkg/mod go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/functioncuegraph/function-cuegraph/internal/cli.version=$VERSION" -o /function-cuegraph .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /function-cuegraph /function-cuegraph
# The user that Crossplane runs functions as.
USER 2000:2000
EXPOSE 9443
ENTRYPOINT ["/function-cuegraph"]
