package control

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, s *Server, dir string) (stop func()) {
	t.Helper()
	listener, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { s.Serve(ctx, listener); close(done) }()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

func TestACommandIsAnsweredOnAPathOfAnyLength(t *testing.T) {
	t.Setenv("SUDO_USER", "operator")
	defer syscall.Umask(syscall.Umask(0))
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("long", 50))} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		recorded := make(chan string, 1)
		s := &Server{Record: func(user, change string) { recorded <- user + " " + change }}
		Handle(s, "count", func(_ context.Context, call *Call, args struct{ To int }) error {
			call.Progress("counting")
			call.Say("%d", args.To)
			call.Changed("counted to %d", args.To)
			return errors.New("that is all")
		})
		serve(t, s, dir)() // leaves its socket behind
		serve(t, s, dir)
		var stdout, stderr strings.Builder
		err := Send(t.Context(), dir, "count", map[string]int{"To": 3}, &stdout, &stderr)
		if err == nil || err.Error() != "that is all" || stdout.String() != "3\n" || stderr.String() != "counting\n" || <-recorded != "operator counted to 3" {
			t.Errorf("%q, %q, %v", &stdout, &stderr, err)
		}
		if info, err := os.Stat(filepath.Join(dir, SocketName)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the socket is %v, %v", info, err)
		}
		if err := Send(t.Context(), dir, "other", nil, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "does not know") {
			t.Errorf("an unknown command: %v", err)
		}
	}
}

func TestEitherSideMayStop(t *testing.T) {
	dir, s := t.TempDir(), &Server{}
	if err := Send(t.Context(), dir, "wait", nil, io.Discard, io.Discard); !errors.Is(err, ErrNotRunning) {
		t.Errorf("before the start: %v", err)
	}
	started, cancelled := make(chan struct{}), make(chan struct{}, 2)
	Handle(s, "wait", func(ctx context.Context, _ *Call, _ struct{}) error {
		started <- struct{}{}
		<-ctx.Done()
		cancelled <- struct{}{}
		return ctx.Err()
	})
	stop := serve(t, s, dir)

	ctx, interrupt := context.WithCancel(t.Context())
	go func() { <-started; interrupt() }()
	if err := Send(ctx, dir, "wait", nil, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("interrupted: %v", err)
	}
	<-cancelled

	go func() { <-started; stop() }()
	if err := Send(t.Context(), dir, "wait", nil, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "gmetad stopped") {
		t.Errorf("stopped: %v", err)
	}
	stop()
	if err := Send(t.Context(), dir, "wait", nil, io.Discard, io.Discard); !errors.Is(err, ErrNotRunning) {
		t.Errorf("after the stop: %v", err)
	}
}
