package kafkaclient

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// The SASL mechanisms that a Client can use.
const (
	Plain       = "PLAIN"
	Scram256    = "SCRAM-SHA-256"
	Scram512    = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

const (
	errWantsLogin Problem = "the listener wants a login; set username and password_file"
	errNoLogin    Problem = "the listener takes no login; leave out the credentials"
	errDenied     Problem = "the login is refused; check the credentials"
)

// loginPause keeps a wrong password from filling the broker's log.
const loginPause = 10 * time.Second

// Kafka's error codes for a failed handshake.
const unsupportedMechanism, illegalSASLState = 33, 34

// Mechanism returns the SASL mechanism of that name, or nil if there is none.
// The secret, a password or a token, is fetched for each login.
func Mechanism(name, user string, secret func() (string, error)) sasl.Mechanism {
	scramAuth := func(context.Context) (scram.Auth, error) {
		password, err := secret()
		return scram.Auth{User: user, Pass: password}, err
	}
	switch name {
	case Scram256:
		return scram.Sha256(scramAuth)
	case Scram512:
		return scram.Sha512(scramAuth)
	case Plain:
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			password, err := secret()
			return plain.Auth{User: user, Pass: password}, err
		})
	case OAuthBearer:
		return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			token, err := secret()
			return oauth.Auth{Token: token}, err
		})
	}
	return nil
}

func (c *Client) logIn(ctx context.Context) error {
	if c.Login == nil {
		return nil
	}
	if time.Now().Before(c.retryAt) {
		return c.refusal
	}
	err := c.authenticate(ctx)
	if _, refused := errors.AsType[Problem](err); refused {
		c.refusal, c.retryAt = err, time.Now().Add(loginPause)
	}
	return err
}

func (c *Client) authenticate(ctx context.Context) error {
	var handshake kmsg.SASLHandshakeResponse
	switch err := c.exchange(ctx, &kmsg.SASLHandshakeRequest{Mechanism: c.Login.Name()}, &handshake); {
	case err != nil:
		return err
	case handshake.ErrorCode == unsupportedMechanism:
		return wrongMechanism(handshake.SupportedMechanisms)
	case handshake.ErrorCode == illegalSASLState:
		return errNoLogin
	}
	session, message, err := c.Login.Authenticate(ctx, "")
	if err != nil {
		return errors.Join(errDenied, err)
	}
	for done := false; !done || len(message) > 0; {
		var challenge kmsg.SASLAuthenticateResponse
		if err := c.exchange(ctx, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}, &challenge); err != nil {
			return err
		}
		if challenge.ErrorCode != 0 {
			return errDenied
		}
		if lifetime := time.Duration(challenge.SessionLifetimeMillis) * time.Millisecond; lifetime > 0 {
			c.expires = time.Now().Add(lifetime / 10 * 9)
		}
		if done {
			break
		}
		// The mechanism's own error may quote the reply.
		if done, message, err = session.Challenge(challenge.SASLAuthBytes); err != nil {
			return errDenied
		}
	}
	return nil
}

func wrongMechanism(enabled []string) Problem {
	usable := slices.DeleteFunc([]string{Scram512, Scram256, Plain, OAuthBearer},
		func(name string) bool { return !slices.Contains(enabled, name) })
	if len(usable) == 0 {
		return "the listener takes none of SCRAM, PLAIN and OAUTHBEARER"
	}
	return Problem("set sasl_mechanism to " + strings.Join(usable, " or "))
}
