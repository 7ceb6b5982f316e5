package carbon

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/export/exporttest"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/testbed"
)

func linesOf(settings Settings, batches []*row.Batch) string {
	var text []byte
	for _, batch := range batches {
		for line := range newLines(settings).of(batch) {
			text = append(text, line...)
		}
	}
	return string(text)
}

func TestNamesStayText(t *testing.T) {
	host := exporttest.Host("a.%s\u2028b", "x 1 1\nforged;tag=%h", " 2", "wrqm/s", "3.50", "junk", "1 2", "nan", "NaN", "plus", "+4")
	got := linesOf(Settings{Prefix: "p%h", Path: "%s.%h.%m"}, exporttest.Poll("%h %m", 9, host))
	if want := "p%h.%h_%m.a_%s_b.x_1_1_forged_tag=%h 2 9\np%h.%h_%m.a_%s_b.wrqm/s 3.50 9\np%h.%h_%m.a_%s_b.plus 4 9\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestLabelsAreTagsAfterThePath(t *testing.T) {
	got := linesOf(Settings{Path: "%m.%h"}, exporttest.Poll("c", 9, exporttest.Host("h", "read;dir=~a%20b;name=sda", "1")))
	if want := "read.h;dir=%7Ea%20b;exported_name=sda 1 9\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyHostsAreSent(t *testing.T) {
	if got := linesOf(Settings{}, exporttest.Poll("c", 9, exporttest.Host("", "m", "1"), exporttest.Host(row.Own("health"), "m", "1"))); got != "" {
		t.Error(got)
	}
}

func start(t *testing.T, log *history.Store, network string, address net.Addr) *Sender {
	s := Start(log.Follow("carbon", MaxBacklog), Settings{Network: network, Address: address.String(), Timeout: time.Minute}, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func awaitStat(t *testing.T, s *Sender, name string, atLeast float64) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		if got := exporttest.Stat(s.Stats(), "carbon_"+name); got < atLeast {
			return fmt.Errorf("%s is %v; want %v", name, got, atLeast)
		}
		return nil
	})
}

func TestDatagramsHoldWholeLinesAndWaitForAListener(t *testing.T) {
	address := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: testbed.FreePort(t)}
	log := exporttest.OpenLog(t, t.TempDir())
	s := start(t, log, "udp", address)
	log.Append(exporttest.Poll("c", 9, append(exporttest.Hosts(5, 50), exporttest.Host("h", strings.Repeat("x", 70_000), "1", "last", "1"))...)...)
	awaitStat(t, s, "failures", 1)
	server, err := net.ListenUDP("udp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	_ = server.SetDeadline(time.Now().Add(time.Minute))
	buffer, distinct := make([]byte, 1<<16), map[string]bool{}
	for len(distinct) < 251 {
		size, _, err := server.ReadFrom(buffer)
		text := string(buffer[:size])
		if err != nil || size > datagramBytes || !strings.HasPrefix(text, "c.") || !strings.HasSuffix(text, " 9\n") {
			t.Fatalf("%q, %v", text, err)
		}
		for line := range strings.Lines(text) {
			distinct[line] = true
		}
	}
	awaitStat(t, s, "dropped", 1)
}

func TestLinesInTransitAreSentAgain(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_ = listener.SetDeadline(time.Now().Add(time.Minute))
	accept := func() net.Conn {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	dir := t.TempDir()
	log := exporttest.OpenLog(t, dir)
	s := start(t, log, "tcp", listener.Addr())
	log.Append(exporttest.Poll("c", 9, exporttest.Host("h", "a", "1", "b", "2"))...)

	// The server dies with a line unread.
	conn := accept()
	_, _ = io.ReadFull(conn, make([]byte, len("c.h.a 1 9\n")))
	_ = conn.Close()

	// It comes back and hangs, and gmetad is restarted.
	accept()
	if err := errors.Join(s.Close(), log.Close()); err != nil {
		t.Fatal(err)
	}
	log = exporttest.OpenLog(t, dir)
	s = start(t, log, "tcp", listener.Addr())
	expect := func(want string) {
		t.Helper()
		conn := accept()
		defer conn.Close()
		if got, err := io.ReadAll(conn); string(got) != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	expect("c.h.a 1 9\nc.h.b 2 9\n")

	// What has arrived is not sent again.
	awaitStat(t, s, "samples", 2)
	_ = s.Close()
	log.Append(exporttest.Poll("c", 24, exporttest.Host("h", "a", "3"))...)
	start(t, log, "tcp", listener.Addr())
	expect("c.h.a 3 24\n")
}
