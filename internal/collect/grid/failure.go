package grid

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"

	"github.com/ganglion/ganglion/internal/model/facts"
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

// blind is for a member that may well be serving, for all that the agent can tell.
func blind(cause string, err error) error { return &failure{facts.Unknown, cause, err} }

func unexpected(what string) error { return blind("the reply is not "+what+"; check url", nil) }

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

// diagnose says what an error means for the member's state, and why.
func diagnose(err error) (state, cause string) {
	if known, ok := errors.AsType[*failure](err); ok {
		return known.state, known.cause
	}
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch code := status(err); {
	case code == http.StatusServiceUnavailable:
		return facts.Down, err.Error()
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return facts.Unknown, "access denied; check the credentials"
	case code != 0:
		return facts.Unknown, statusError(code).Error() + "; check url"
	case unresolved:
		return facts.Unknown, "the name in url does not resolve"
	case untrusted:
		return facts.Unknown, "its certificate is not trusted; check ca_file and server_name"
	case network != nil && network.Op == "remote error":
		return facts.Unknown, "it refuses the TLS handshake; check cert_file"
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
