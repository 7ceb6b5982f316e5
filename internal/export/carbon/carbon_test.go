package carbon

import (
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/export/exporttest"
	"github.com/ganglion/ganglion/internal/testbed"
)

func TestNamesStayText(t *testing.T) {
	lines := newLines(&Settings{Prefix: "p%h", Path: "%s.%h.%m"}, poll{cluster: "%h %m", time: 9})
	lines.setHost("a.%s\u2028b")
	var got []byte
	for _, metric := range exporttest.Host("", "x 1 1\nforged;tag=%h", " 2", "wrqm/s", "3", "junk", "1 2", "nan", "NaN").Metrics {
		got = lines.append(got, metric)
	}
	if want := "p%h.%h_%m.a_%s_b.x_1_1_forged_tag=%h 2 9\np%h.%h_%m.a_%s_b.wrqm/s 3 9\n"; string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestDatagramsHoldWholeLines(t *testing.T) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	s := Start(Settings{Network: "udp", Address: server.LocalAddr().String(), Timeout: time.Minute}, nil, slog.New(slog.DiscardHandler))
	defer s.Close()
	s.Hosts("c", 9, append(exporttest.Hosts(5, 50), exporttest.Host("h", strings.Repeat("x", 70_000), "1", "last", "1")))
	_ = server.SetDeadline(time.Now().Add(time.Minute))
	buffer, lines, datagrams := make([]byte, 1<<16), 0, 0
	for ; lines < 251; datagrams++ {
		size, _, err := server.ReadFrom(buffer)
		text := string(buffer[:size])
		if err != nil || size > datagramBytes || !strings.HasPrefix(text, "c.") || !strings.HasSuffix(text, " 9\n") {
			t.Fatalf("%q, %v", text, err)
		}
		lines += strings.Count(text, "\n")
	}
	if lines != 251 || datagrams > 12 {
		t.Errorf("%d lines in %d datagrams", lines, datagrams)
	}
}

func TestAnAbsentServerCostsBoundedMemory(t *testing.T) {
	s := Start(Settings{Network: "tcp", Address: testbed.Loopback(testbed.FreePort(t)), Timeout: time.Second}, nil, slog.New(slog.DiscardHandler))
	defer s.Close()
	hosts := exporttest.Hosts(100, 1000)
	for i := range int64(30) {
		s.Hosts("c", i, hosts)
	}
	// One poll may be in the sender's hands.
	waiting, dropped := exporttest.Stat(s.Stats(), "carbon_waiting"), exporttest.Stat(s.Stats(), "carbon_dropped")
	if waiting > maxWaiting || dropped < 900_000 || dropped > 1_000_000 || len(s.Troubles()) == 0 {
		t.Errorf("%v waiting, %v dropped, troubles %v", waiting, dropped, s.Troubles())
	}
}
