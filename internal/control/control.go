// Package control carries a command from gmetad's command line to the running gmetad,
// over a socket in state_dir that only gmetad's user and root can open.
//
// A connection carries one request, and then frames of output until the last, which has
// the outcome. Closing the connection cancels the command.
package control

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxRequestBytes = 4 << 20
	requestWithin   = 10 * time.Second
)

type request struct {
	Command, User string
	Args          json.RawMessage
}

type frame struct {
	Output   []byte
	Progress string
	Done     bool
	Failure  string
}

// Server answers commands. Register them all with [Handle] before Serve.
type Server struct {
	// Record is told of each change that a command reports.
	Record func(user, change string)

	handlers map[string]func(context.Context, *Call, json.RawMessage) error
}

// Handle registers a command. Its arguments travel as JSON, and its error is shown to the
// operator as it is. Commands run concurrently. The context ends when the operator
// interrupts the command, or gmetad stops.
func Handle[Args any](s *Server, name string, run func(ctx context.Context, call *Call, args Args) error) {
	if s.handlers == nil {
		s.handlers = map[string]func(context.Context, *Call, json.RawMessage) error{}
	}
	s.handlers[name] = func(ctx context.Context, call *Call, text json.RawMessage) error {
		var args Args
		if err := json.Unmarshal(text, &args); err != nil {
			return err
		}
		return run(ctx, call, args)
	}
}

// Call is a command in progress. What is written to it goes to the operator's standard output.
type Call struct {
	// User is the operator's login on this machine, from before sudo.
	User string

	record func(user, change string)
	mu     sync.Mutex
	frames *gob.Encoder
}

func (c *Call) send(f frame) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.frames.Encode(f)
}

func (c *Call) Write(output []byte) (int, error) {
	if err := c.send(frame{Output: output}); err != nil {
		return 0, err
	}
	return len(output), nil
}

// Say prints a line on standard output.
func (c *Call) Say(format string, args ...any) { _, _ = fmt.Fprintf(c, format+"\n", args...) }

// Progress prints a line on standard error.
func (c *Call) Progress(format string, args ...any) {
	_ = c.send(frame{Progress: fmt.Sprintf(format, args...)})
}

// Changed records what the operator changed, as a phrase: "retired n3 in prod".
func (c *Call) Changed(format string, args ...any) {
	if c.record != nil {
		c.record(c.User, fmt.Sprintf(format, args...))
	}
}

// Serve answers until the context ends or the listener fails. It then closes the
// listener, and waits for the commands in progress.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var calls sync.WaitGroup
	defer calls.Wait()
	defer func() { _ = listener.Close() }()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		calls.Go(func() { s.answer(ctx, conn) })
	}
}

func (s *Server) answer(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// This also frees a command whose output nobody reads.
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	var asked request
	_ = conn.SetReadDeadline(time.Now().Add(requestWithin))
	err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&asked)
	_ = conn.SetReadDeadline(time.Time{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()

	call := &Call{User: asked.User, record: s.Record, frames: gob.NewEncoder(conn)}
	switch run := s.handlers[asked.Command]; {
	case err != nil:
		err = fmt.Errorf("the running gmetad cannot read the command: %w", err)
	case run == nil:
		err = errors.New("the running gmetad does not know this command; restart it, if it is an older release")
	default:
		err = run(ctx, call, asked.Args)
	}
	if err != nil && ctx.Err() != nil {
		return // The closed connection tells the operator more than this error would.
	}
	last := frame{Done: true}
	if err != nil {
		last.Failure = err.Error()
	}
	_ = call.send(last)
}
