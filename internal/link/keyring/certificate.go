package keyring

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ganglion/ganglion/internal/disk"
)

// Certificate returns gmetad's own, and makes it if there is none.
func (k Keyring) Certificate() (*tls.Certificate, error) {
	path := k.Path("server.pem")
	if err := k.makeOnce(path); err != nil {
		return nil, fmt.Errorf("cannot make the link's certificate; gmetad's user must be able to write to state_dir: %w", err)
	}
	pair, err := tls.LoadX509KeyPair(path, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; restore it, or delete it and give every node a new token", path, err)
	}
	return &pair, nil
}

// makeOnce keeps a command and a gmetad that starts beside it from each making their own.
func (k Keyring) makeOnce(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content, err := newCertificate()
	if err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	if err := disk.Replace(draft, content, renameio.WithStaticPermissions(0o600)); err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return disk.SyncDir(k.dir)
}

// newCertificate returns a key and its certificate. Tokens pin the key, so the name and dates mean nothing.
func newCertificate() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "gmetad"}, NotBefore: time.Now(), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), err
}
