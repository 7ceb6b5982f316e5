package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/outbound"
	"github.com/ganglion/ganglion/internal/version"
)

const mailTimeout = 30 * time.Second

func (d destination) sendMail(ctx context.Context, m message) error {
	letter, err := d.letter(m)
	if err != nil {
		return err
	}
	// The library heeds a context only while it dials, and leaves a connection open if the greeting fails.
	ctx, hangUp := context.WithTimeout(ctx, mailTimeout)
	defer hangUp()
	client, err := d.mailClient(ctx)
	if err != nil {
		return err
	}
	err = client.DialAndSendWithContext(ctx, letter)
	if letter.IsDelivered() {
		return nil // however the farewell went
	}
	if failed, ok := errors.AsType[*mail.SendError](err); ok && failed.Reason == mail.ErrSMTPDataClose && !failed.IsTemp() {
		return refusal{err}
	}
	return cmp.Or(ctx.Err(), err)
}

func (d destination) letter(m message) (*mail.Msg, error) {
	machine, _ := os.Hostname()
	letter := mail.NewMsg()
	if err := errors.Join(letter.From(cmp.Or(d.From, "Ganglion <ganglion@"+cmp.Or(machine, "localhost")+">")), letter.To(d.To)); err != nil {
		return nil, err
	}
	letter.Subject("[" + m.headword() + "] " + m.title())
	letter.SetUserAgent("ganglion/" + version.Number)
	letter.SetGenHeader("Auto-Submitted", "auto-generated") // Nobody's absence is to be answered.
	text := m.body()
	if link := d.links.toMessage(m); link != "" {
		text += "\n\n" + link
	}
	letter.SetBodyString(mail.TypeTextPlain, text+"\n")
	return letter, nil
}

// mailClient returns one whose connection ends with ctx.
func (d destination) mailClient(ctx context.Context) (*mail.Client, error) {
	host, portText, _ := net.SplitHostPort(d.Server)
	port, _ := strconv.Atoi(portText)
	trusted, err := outbound.TLSFiles{CA: d.CAFile}.Config()
	if err != nil {
		return nil, err
	}
	trusted.ServerName = host
	dial := func(dialCtx context.Context, network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialCtx, network, d.Server)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if d.TLS == conf.MailTLS {
			return tls.Client(conn, trusted), nil
		}
		return conn, nil
	}
	options := []mail.Option{
		mail.WithPort(port), mail.WithTimeout(mailTimeout), mail.WithTLSConfig(trusted), mail.WithDialContextFunc(dial), mail.WithTLSPolicy(mail.NoTLS),
	}
	if d.TLS == conf.MailStartTLS {
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if d.User != "" {
		password, err := d.secret("password_file")
		if err != nil {
			return nil, err
		}
		options = append(options, mail.WithUsername(d.User), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthSCRAMSHA256, mail.SMTPAuthCramMD5))
	}
	return mail.NewClient(host, options...)
}
