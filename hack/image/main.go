// Command image writes the function's runtime image as a tarball, in the format of docker save, so that
// its package can be built without Docker. The same binary gives the same bytes.
//
//	go run ./hack/image ARCH BINARY > image.tar
package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	_ "crypto/sha256" // The digest package uses it, but leaves linking it to its callers.
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: image ARCH BINARY > image.tar")
		os.Exit(2)
	}
	if err := writeImage(os.Stdout, os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func writeImage(w io.Writer, arch, binaryFile string) error {
	binary, err := os.ReadFile(binaryFile)
	if err != nil {
		return err
	}
	var layer bytes.Buffer
	if err := writeTar(&layer, []entry{
		{"etc/", 0o755, nil},
		{"etc/ssl/", 0o755, nil},
		{"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, certificates()},
		{"function-cuegraph", 0o755, binary},
	}); err != nil {
		return err
	}
	config, err := json.Marshal(oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: arch},
		Config:   oci.ImageConfig{User: "2000:2000", Entrypoint: []string{"/function-cuegraph"}, ExposedPorts: map[string]struct{}{"9443/tcp": {}}},
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer.Bytes())}},
		History:  []oci.History{{CreatedBy: "hack/image"}},
	})
	if err != nil {
		return err
	}
	return writeTar(w, []entry{
		{"manifest.json", 0o644, []byte(`[{"Config": "config.json", "Layers": ["layer.tar"]}]`)},
		{"config.json", 0o644, config},
		{"layer.tar", 0o644, layer.Bytes()},
	})
}

// certificates are Mozilla's roots. The building machine's own may include a private CA.
func certificates() []byte {
	var all []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil { // A PEM file cannot say that a root is trusted only in part.
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}

// An entry is a directory if its name ends in a slash.
type entry struct {
	name string
	mode int64
	data []byte
}

func writeTar(w io.Writer, entries []entry) error {
	archive := tar.NewWriter(w)
	for _, e := range entries {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: e.mode, Size: int64(len(e.data))}
		if strings.HasSuffix(e.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(e.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
