package link

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"strings"
)

const (
	tokenPrefix = "ganglion1"
	// IDLength is that of a token's ID, in hexadecimal digits.
	IDLength = 16
	// SecretSize is that of its secret, in bytes.
	SecretSize = 24
	// idProtocol offers the ID as a protocol's name, so that gmetad can turn a stranger away before it signs anything.
	idProtocol = "ganglion-token/"
)

// Token admits a sender, and tells it which server to believe. It prints as its ID alone.
type Token struct {
	ID     string
	Secret []byte
	// Pin is the SHA-256 of the server's public key. Without one, its certificate is checked as any other would be.
	Pin []byte
}

// Reveal returns the token's text.
func (t Token) Reveal() string {
	return tokenPrefix + "." + t.ID + "." + base64.RawURLEncoding.EncodeToString(append(bytes.Clone(t.Secret), t.Pin...))
}

func (t Token) String() string { return t.ID }

// LogValue keeps the secret out of a log.
func (t Token) LogValue() slog.Value { return slog.StringValue(t.ID) }

// ValidID reports whether text can be a token's ID.
func ValidID(text string) bool {
	return len(text) == IDLength && strings.Trim(text, "0123456789abcdef") == ""
}

// ParseToken reads a token as it is found in a file or a variable. Its error repeats none of the text.
func ParseToken(text string) (Token, error) {
	fields := strings.Split(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")), ".")
	if len(fields) != 3 || fields[0] != tokenPrefix || !ValidID(fields[1]) {
		return Token{}, errors.New("it is not a token; gmetad --join-token --cluster NAME prints one")
	}
	keys, err := base64.RawURLEncoding.DecodeString(fields[2])
	if err != nil || len(keys) != SecretSize && len(keys) != SecretSize+sha256.Size {
		return Token{}, errors.New("the token is cut short or has something added; copy it again")
	}
	return Token{ID: fields[1], Secret: keys[:SecretSize], Pin: keys[SecretSize:]}, nil
}

// PinOf returns the pin of a certificate's key.
func PinOf(certificate *x509.Certificate) []byte {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return sum[:]
}

// OfferedID returns the ID of the token that a client says it has, or "".
func OfferedID(hello *tls.ClientHelloInfo) string {
	for _, protocol := range hello.SupportedProtos {
		if id, found := strings.CutPrefix(protocol, idProtocol); found && ValidID(id) {
			return id
		}
	}
	return ""
}

// ClientConfig returns how the token's holder dials the named server. roots may be nil, for the machine's own.
func (t Token) ClientConfig(server string, roots *x509.CertPool) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS13, ServerName: server, RootCAs: roots, NextProtos: []string{Protocol, idProtocol + t.ID}}
	// A pinned key needs neither a name nor a date, so a wrong clock keeps no node out.
	config.InsecureSkipVerify = len(t.Pin) > 0
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if len(t.Pin) > 0 && subtle.ConstantTimeCompare(PinOf(state.PeerCertificates[0]), t.Pin) != 1 {
			return fmt.Errorf("the server is not the gmetad that made token %s", t.ID)
		}
		if state.NegotiatedProtocol != Protocol {
			return errors.New("the server does not speak " + Protocol + "; check the port")
		}
		return nil
	}
	return config
}
