package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	dialTimeout = 5 * time.Second
	// welcomeTimeout allows for thousands of others that have come at the same moment.
	welcomeTimeout = 30 * time.Second
	goodbyeTimeout = time.Second
	// gatherFor lets the rest of a module's readings arrive before news of the first is sent.
	gatherFor = 25 * time.Millisecond
	newsEvery = 200 * time.Millisecond
	// recordSize bounds a lone node's TLS records, as gmetad keeps a buffer as large as the largest for each.
	recordSize = 1024
)

// pauseAfter spreads out the senders that lost gmetad at the same moment.
func pauseAfter(failures int) time.Duration {
	longest := min(500*time.Millisecond<<min(failures, 8), LongestPause)
	return longest/4 + rand.N(longest*3/4)
}

// connection is a sender's side of one connection.
type connection struct {
	*Sender
	conn    *tls.Conn
	reader  Reader
	encoder Encoder
	// replayed is the time of the last frame of the backlog that was sent.
	replayed int64
}

type replayRequest struct{ from, until int64 }

// connect returns why the connection ended, or was never made.
func (s *Sender) connect(ctx context.Context) error {
	text, err := s.settings.Token.Reveal()
	if err != nil {
		return err
	}
	token, err := ParseToken(text)
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(s.settings.Token.File, s.settings.Token.Setting), err)
	}
	files, err := outbound.TLSFiles{CA: s.settings.CAFile}.Config()
	if err != nil {
		return err
	}
	raw, err := s.Dial(ctx, "tcp", s.settings.Server)
	if err != nil {
		return err
	}
	defer raw.Close()
	host, _, _ := net.SplitHostPort(s.settings.Server)
	c := &connection{Sender: s, conn: tls.Client(raw, token.ClientConfig(host, files.RootCAs))}
	c.reader = Reader{From: c.conn, Limit: 1 << 16}

	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	err = c.greet(token)
	if stop(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(goodbyeTimeout, func() { _ = raw.Close() }) })()
	return c.talk(ctx)
}

func (c *connection) greet(token Token) error {
	_ = c.conn.SetDeadline(time.Now().Add(welcomeTimeout))
	if err := c.conn.Handshake(); err != nil {
		// This is gmetad's answer to an ID that it does not know. It is not signed, so it is only a hint.
		if remote, ok := errors.AsType[*net.OpError](err); ok && remote.Op == "remote error" && strings.Contains(err.Error(), "internal error") {
			return fmt.Errorf("it does not take token %s, which was probably revoked or is another gmetad's; see gmetad --list-tokens", token.ID)
		}
		return err
	}
	local, _, _ := net.SplitHostPort(c.conn.LocalAddr().String())
	err := c.write(JSONMessage(TypeHello, Hello{
		Secret: token.Secret, Role: c.settings.Role, Name: c.settings.Name, Address: cmp.Or(c.settings.Address, local),
		Session: c.session, Transient: c.settings.Transient, Time: c.clock.Now(), Owed: c.backlog.owed(),
	}))
	if err != nil {
		return err
	}
	kind, payload, err := c.next(welcomeTimeout)
	if err != nil {
		return err
	}
	var welcome Welcome
	if kind != TypeWelcome || json.Unmarshal(payload, &welcome) != nil {
		return fmt.Errorf("%w: there was no welcome", ErrMalformed)
	}
	c.retime(welcome.SampleAt)
	c.succeed(welcome.Name)
	return nil
}

// retime follows gmetad's moments for sampling, but not the jitter in them.
func (c *connection) retime(sampleAt int64) {
	const jitter = 300
	step := Step.Milliseconds()
	if moved := ((sampleAt-c.sampleAt.Load())%step + step) % step; moved > jitter && moved < step-jitter {
		c.sampleAt.Store(sampleAt)
		signal(c.retimed)
	}
}

// next returns gmetad's next message, and a refusal as an error.
func (c *connection) next(within time.Duration) (Type, []byte, error) {
	_ = c.conn.SetReadDeadline(time.Now().Add(within))
	kind, payload, err := c.reader.Next()
	if kind == TypeRefusal {
		err = fmt.Errorf("gmetad says: %.500s", strings.ToValidUTF8(string(payload), "?"))
	}
	return kind, payload, err
}

func (c *connection) write(message []byte) error {
	size := 16 * recordSize
	if c.settings.Role == Node {
		size = recordSize
	}
	for ; len(message) > 0; message = message[min(size, len(message)):] {
		_ = c.conn.SetWriteDeadline(time.Now().Add(AckEvery))
		if _, err := c.conn.Write(message[:min(size, len(message))]); err != nil {
			return err
		}
	}
	return nil
}

// listen takes gmetad's messages until the connection ends.
func (c *connection) listen(replays chan<- replayRequest) error {
	for {
		kind, payload, err := c.next(AckEvery + Step)
		var first, second int64
		if err == nil && (kind == TypeAck || kind == TypeReplay) {
			err = ParseTimes(payload, &first, &second)
		}
		switch {
		case err != nil:
			return err
		case kind == TypeAck:
			c.backlog.ack(first)
			c.retime(second)
		case kind == TypeReplay:
			select {
			case replays <- replayRequest{first, second}:
			default:
				return fmt.Errorf("%w: the backlog was asked for twice at once", ErrMalformed)
			}
		}
	}
}

// talk is the only writer.
func (c *connection) talk(ctx context.Context) error {
	ended, replays := make(chan error, 1), make(chan replayRequest, 1)
	go func() { ended <- c.listen(replays) }()
	// A daemon that has only just started sends its first readings when it has them.
	settled := time.After(max(settleFor-time.Since(c.clock.Started), 0))
	beat := time.NewTimer(BeatEvery)
	defer beat.Stop()
	news, gathered, told := c.news, (<-chan time.Time)(nil), time.Time{}
	for {
		var err error
		select {
		case <-ctx.Done():
			return c.write(AppendMessage(nil, TypeGoodbye, nil))
		case err := <-ended:
			return err
		case <-settled:
			err = c.send(TypeSample, c.encoder.Sample)
		case <-c.sampled:
			err = c.send(TypeSample, c.encoder.Sample)
		case <-news:
			news, gathered = nil, time.After(max(gatherFor, newsEvery-time.Since(told)))
			continue
		case <-gathered:
			select {
			case <-c.news: // The frame below has it.
			default:
			}
			news, told = c.news, time.Now()
			err = c.send(TypeNews, c.encoder.News)
		case request := <-replays:
			err = c.replay(request)
		case <-beat.C:
			err = c.write(TimesMessage(TypeBeat, c.clock.Now()))
		}
		if err != nil {
			return cause(err, ended)
		}
		// A little late, so that a sample which is due takes its place.
		beat.Reset(BeatEvery + 200*time.Millisecond)
	}
}

// cause prefers what gmetad said before it hung up to the failure of a write.
func cause(err error, ended <-chan error) error {
	select {
	case said := <-ended:
		return said
	case <-time.After(gatherFor):
		return err
	}
}

func (c *connection) send(kind Type, encode func(int64, State) Frame) error {
	now := c.clock.Now()
	return c.write(AppendFrame(nil, kind, encode(now, c.read(now/1000)), nil))
}

// replay answers a request. One from 0 goes on from the last.
func (c *connection) replay(request replayRequest) error {
	var out []byte
	for _, frame := range c.backlog.between(cmp.Or(request.from, c.replayed), request.until, request.from == 0 && c.replayed != 0) {
		if out, c.replayed = AppendFrame(out, TypePast, frame, &c.encoder), frame.Time; len(out) > 1<<16 {
			if err := c.write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
	return c.write(AppendMessage(out, TypePastEnd, nil))
}

// Plainly drops the parts of a network error that mean nothing to an operator.
func Plainly(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot look up the name: " + lookup.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return "no answer in time"
	}
	if errors.Is(err, io.EOF) {
		return "the other side hung up"
	}
	return err.Error()
}
