package netserve

import (
	"context"
	"io"
	"net"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

func serve(t *testing.T, limit int, handle func(net.Conn)) *Listener {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener, done := Limit(inner, limit), make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { Serve(ctx, listener, handle); close(done) }()
	t.Cleanup(func() { cancel(); <-done })
	return listener
}

func TestStalledClientsMakeWayForALiveOne(t *testing.T) {
	listener := serve(t, 5, func(client net.Conn) { _, _ = io.CopyN(client, client, 2) })
	for range 20 {
		stalled, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer stalled.Close()
	}
	if answer, err := testbed.Ask(listener.Addr().String(), "hi"); err != nil || string(answer) != "hi" {
		t.Fatalf("got %q, %v", answer, err)
	}
	if got := listener.Displaced(); got != 16 {
		t.Errorf("displaced %d connections, want 16", got)
	}
}

func TestUnreadRequestDoesNotCutTheAnswer(t *testing.T) {
	const size = 8 << 20
	listener := serve(t, 5, func(client net.Conn) { _, _ = client.Write(make([]byte, size)) })
	if answer, err := testbed.Ask(listener.Addr().String(), "ignored\n"); err != nil || len(answer) != size {
		t.Fatalf("got %d bytes, %v", len(answer), err)
	}
}
