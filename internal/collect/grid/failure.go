package grid

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"

	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/outbound"
)

// failure is an error whose meaning for the member is known.
type failure struct {
	state string // facts.Down or facts.Unknown
	cause string // in our own words, as it becomes a metric
	err   error  // may be nil
}

func (f *failure) Error() string {
	if f.err == nil {
		return f.cause
	}
	return f.cause + ": " + f.err.Error()
}

func (f *failure) Unwrap() error { return f.err }

// down is for evidence that the member is not serving.
func down(cause string) error { return &failure{facts.Down, cause, nil} }

// unreadable is for a member that may well be serving, for all that the agent can tell.
func unreadable(cause string, err error) error { return &failure{facts.Unknown, cause, err} }

func unexpected(what string) error { return unreadable("the reply is not "+what+"; check url", nil) }

// statusError is an HTTP status other than 200.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("HTTP status %d", int(s)) }

func status(err error) int {
	code, _ := errors.AsType[statusError](err)
	return int(code)
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func tlsAlert(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "remote error"
}

// diagnose says what an error means for the member's state, and why.
func diagnose(err error) (state, cause string) {
	if known, ok := errors.AsType[*failure](err); ok {
		return known.state, known.cause
	}
	if cause := setupMistake(err); cause != "" {
		return facts.Unknown, cause
	}
	network, _ := errors.AsType[*net.OpError](err)
	switch code := status(err); {
	case code == http.StatusServiceUnavailable:
		return facts.Down, statusError(code).Error()
	case code != 0:
		return facts.Unknown, statusError(code).Error() + "; check url"
	case timedOut(err):
		return facts.Down, "no answer"
	case errors.Is(err, syscall.EMFILE) || errors.Is(err, os.ErrPermission) || errors.Is(err, context.Canceled):
		return facts.Unknown, "gmond cannot open a connection"
	case network != nil && network.Op == "dial":
		return facts.Down, "cannot connect"
	case network != nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return facts.Unknown, "it closes the connection without a reply"
	}
	return facts.Unknown, "the reply makes no sense; check url"
}

// setupMistake names the param to put right, if an error points to one.
func setupMistake(err error) string {
	file, _ := errors.AsType[*outbound.FileError](err)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case file != nil && errors.Is(err, os.ErrPermission):
		return "gmond's user may not read " + file.Setting
	case file != nil && errors.Is(err, os.ErrNotExist):
		return file.Setting + " does not exist"
	case file != nil:
		return "cannot use " + file.Setting + "; gmond --check says why"
	case status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden:
		return "access denied; check the credentials"
	case wraps[*net.DNSError](err):
		return "the name in url does not resolve"
	case wraps[x509.HostnameError](err):
		return "its certificate is for another name; set server_name, or use that name in url"
	case isInvalid && invalid.Reason == x509.Expired:
		return "its certificate has expired or is not yet valid"
	case wraps[*tls.CertificateVerificationError](err):
		return "its certificate is not trusted; check ca_file"
	case wraps[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch):
		return "it does not speak TLS; start url with http://"
	case tlsAlert(err):
		return "it refuses the TLS handshake; check cert_file and key_file"
	}
	return ""
}

func wraps[T error](err error) bool {
	_, ok := errors.AsType[T](err)
	return ok
}
