package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"
)

// A Certificate is for loopback, and is its own authority.
type Certificate struct {
	tls.Certificate
	Key *ecdsa.PrivateKey
	// Dir has tls.crt (File), tls.key (KeyFile) and ca.crt, as the server reads them.
	Dir, File, KeyFile string
}

// NewCertificate makes a Certificate, and writes it to a new directory.
func NewCertificate(t testing.TB) Certificate {
	t.Helper()
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	crt := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(key))})
	dir := WriteFiles(t, t.TempDir(), map[string]string{"tls.crt": string(crt), "ca.crt": string(crt), "tls.key": string(keyPEM)})
	return Certificate{Must(tls.X509KeyPair(crt, keyPEM)), key, dir, filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")}
}
