package access

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/ganglion/ganglion/web/jsonfile"
)

// TLSConfig serves a certificate, and takes up a renewed one without a restart.
func TLSConfig(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile}
	if _, err := c.current(); err != nil {
		return nil, fmt.Errorf("http_tls_cert and http_tls_key: %w; both must be PEM files that gmetad's user can read", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := c.current()
		if err != nil {
			log.Warn("the renewed TLS certificate cannot be used, so the old one stays", "error", err)
		}
		return pair, nil
	}}, nil
}

type certificate struct {
	certFile, keyFile string

	mu   sync.Mutex
	info os.FileInfo
	pair *tls.Certificate
}

// current returns the last pair that could be loaded, and why a newer one could not.
func (c *certificate) current() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.certFile)
	if err != nil || jsonfile.Unchanged(c.info, info) {
		return c.pair, err
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.info, c.pair = info, &pair
	}
	return c.pair, err
}
