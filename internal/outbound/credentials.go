package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// FileError says why a file that the configuration names cannot be used.
type FileError struct {
	Setting string // such as ca_file
	Err     error
}

func (e *FileError) Error() string {
	if errors.Is(e.Err, fs.ErrPermission) {
		return fmt.Sprintf("%s: %v; the daemon's user must be able to read it", e.Setting, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Setting, e.Err)
}

func (e *FileError) Unwrap() error { return e.Err }

func readText(setting, path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", &FileError{setting, err}
	}
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), nil
}

// Secret is a password or token, given in place or kept in a file. The zero value is none.
type Secret struct {
	Value   string
	File    string
	Setting string // the one that names File, for errors
}

// Given reports whether there is a secret.
func (s Secret) Given() bool { return s.Value != "" || s.File != "" }

// Reveal reads the file each time, so that a secret can be changed without a reload.
func (s Secret) Reveal() (string, error) {
	if s.File == "" {
		return s.Value, nil
	}
	text, err := readText(s.Setting, s.File)
	if err == nil && (text == "" || strings.ContainsAny(text, "\r\n\x00")) {
		return "", &FileError{s.Setting, fmt.Errorf("%s must hold one line of UTF-8 text", s.File)}
	}
	return text, err
}

// TLSFiles name the authority that a server is checked against, and the client's
// own certificate. All are optional.
type TLSFiles struct {
	CA, Cert, Key string
	// Prefix comes before ca_file, cert_file and key_file in the names of the settings.
	Prefix string
}

// Config checks the files. The client's certificate is read again for each
// handshake, as certificates get renewed.
func (f TLSFiles) Config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.CA != "" {
		authorities, err := readText(f.Prefix+"ca_file", f.CA)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
			return nil, &FileError{f.Prefix + "ca_file", fmt.Errorf("%s holds no certificate; it must be in PEM form", f.CA)}
		}
	}
	if f.Cert == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return f.certificate() }
	_, err := f.certificate()
	return config, err
}

func (f TLSFiles) certificate() (*tls.Certificate, error) {
	chain, err := readText(f.Prefix+"cert_file", f.Cert)
	if err != nil {
		return nil, err
	}
	key, err := readText(f.Prefix+"key_file", f.Key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return nil, &FileError{f.Prefix + "cert_file and " + f.Prefix + "key_file", err}
	}
	return &pair, nil
}
