//go:build sources

package sources

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

// Each archive really unpacks to 10 GiB. It is put together from copies of one packed mebibyte.
const bombFiles, mebibyte = 10 << 10, 1 << 20

func zipBomb() string {
	var packed, out bytes.Buffer
	zeros, w := make([]byte, mebibyte), harness.Must(flate.NewWriter(&packed, flate.BestCompression))
	harness.Must(w.Write(zeros))
	_ = w.Close()
	z, sum := zip.NewWriter(&out), crc32.ChecksumIEEE(zeros)
	for i := range bombFiles {
		harness.Must(harness.Must(z.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i, ".cue"), Method: zip.Deflate, CRC32: sum, CompressedSize64: uint64(packed.Len()), UncompressedSize64: mebibyte})).Write(packed.Bytes()))
	}
	_ = z.Close()
	return out.String()
}

// tarBomb is the costly case: only unpacking it up to the limit shows its size.
func tarBomb() string {
	var packed, out bytes.Buffer
	gz := gzip.NewWriter(&packed)
	harness.Must(gz.Write(make([]byte, mebibyte)))
	_ = gz.Close()
	gz = harness.Must(gzip.NewWriterLevel(nil, gzip.NoCompression))
	for i := range bombFiles {
		gz.Reset(&out)
		_ = tar.NewWriter(gz).WriteHeader(&tar.Header{Name: fmt.Sprint(i, ".cue"), Size: mebibyte})
		_ = gz.Close()
		out.Write(packed.Bytes())
	}
	return out.String()
}

// With -v, this logs what each refusal cost.
func TestTenGibibytesAreTooLarge(t *testing.T) {
	t.Parallel()
	reg := plainRegistry(t)
	for mediaType, bomb := range map[string]func() string{"application/zip": zipBomb, "application/vnd.oci.image.layer.v1.tar+gzip": tarBomb} {
		reg.pushLayers(t, harness.WriteFiles(t, t.TempDir(), map[string]string{"bomb": bomb()}), "bomb:v1", "bomb:"+mediaType)
		f, start := startFunction(t, harness.Options{}), time.Now()
		f.gives(t, ociStep(reg.address+"/bomb:v1", nil), "TooLarge", "unpacks to over 500 MiB")
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", f.PID())) // Only Linux has it.
		t.Logf("%s: %s, %s", mediaType, time.Since(start), regexp.MustCompile(`VmHWM:.*`).Find(status))
	}
}
