package hadooprpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func capture(t testing.TB, name string) []byte {
	content, err := os.ReadFile(filepath.Join("../testdata", name+".bin"))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

// replay gives a real server's reply, to the very request that the server took.
func replay(t *testing.T, name string) string {
	want, reply := capture(t, name+".request"), capture(t, name+".response")
	return listen(t, func(conn net.Conn) {
		got := make([]byte, len(want))
		if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, want)
		}
		_, _ = conn.Write(reply)
	})
}

func check[T any](t *testing.T, got T, err error, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

// The cluster had a table of six regions. The servers' names are as its web port gave them.
func TestHBaseReplies(t *testing.T) {
	const dir = "hbase-2.6.4/healthy/"
	active, backups, err := Masters(t.Context(), HBase(replay(t, dir+"n1_masters"), RegistryService))
	check(t, append(backups, active), err, []string{"n2:16000", "n1:16000"})

	status, err := ClusterStatus(t.Context(), HBase(replay(t, dir+"n1_status"), MasterService), true)
	check(t, status, err, &Status{
		Live:    []Server{{"n3:16020", 1798915899276}, {"n4:16020", 1798915899593}, {"n5:16020", 1798915899443}},
		Regions: map[string]uint64{"default:lab": 6, "hbase:namespace": 1, MetaTable: 1},
	})

	open, err := OpenRegions(t.Context(), HBase(replay(t, dir+"n5_regions"), RegionServerService))
	check(t, open, err, map[string]uint64{"default:lab": 2, "hbase:namespace": 1, MetaTable: 1})
}

func TestNameNodeReplies(t *testing.T) {
	for name, want := range map[string]error{
		"healthy/active_renewLease": nil, "healthy/standby_renewLease": Standby, "safe-mode/active_renewLease": SafeMode,
	} {
		name = "hdfs-3.4.2/" + name
		client := Hadoop(replay(t, name), NameNodeProtocol)
		// The client's id is random, and follows the tag and length of its field.
		_, id, _ := bytes.Cut(capture(t, name+".request"), []byte("\x22\x10"))
		client.dialect = hadoop{NameNodeProtocol, string(id[:16])}
		if _, err := client.Call(t.Context(), "renewLease", Message{}.WithText(1, user)); !errors.Is(err, want) || !client.Answered() {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestServerThatTurnsUsAwayIsLeftAlone(t *testing.T) {
	for name, reply := range map[string][]byte{
		"it closes the connection":     nil,
		"it objects to the connection": frame(Message{}.WithUint(1, 1<<32-1).With(2, Message{}.WithText(1, "x.FatalConnectionException"))),
		"it lacks the method":          frame(Message{}.WithUint(1, 1).With(2, Message{}.WithText(1, "java.lang.UnsupportedOperationException"))),
		"it speaks something else":     []byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
	} {
		var connections atomic.Int32
		client := HBase(listen(t, func(conn net.Conn) {
			connections.Add(1)
			_, _ = conn.Read(make([]byte, 1024))
			_, _ = conn.Write(reply)
		}), RegionServerService)
		for range 3 {
			if err := Ping(t.Context(), client); !errors.Is(err, ErrRejected) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		if connections.Load() != 1 {
			t.Errorf("%s: %d connections", name, connections.Load())
		}
	}
}

func TestIdleConnectionThatTheServerClosed(t *testing.T) {
	calls := []uint64{1, 3} // The second finds the connection closed.
	client := HBase(listen(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1024))
		_, _ = conn.Write(frame(Message{}.WithUint(1, calls[0])))
		calls = calls[1:]
	}), RegionServerService)
	defer client.Close()
	if err := errors.Join(Ping(t.Context(), client), Ping(t.Context(), client)); err != nil {
		t.Error(err)
	}
}

// scriptedConn gives a reply whatever is sent.
type scriptedConn struct {
	net.Conn
	reply io.Reader
}

func (c scriptedConn) Read(p []byte) (int, error) { return c.reply.Read(p) }
func (scriptedConn) Write(p []byte) (int, error)  { return len(p), nil }

func FuzzClusterStatus(f *testing.F) {
	f.Add(capture(f, "hbase-2.6.4/healthy/n1_status.response"))
	// With the context ended, a damaged reply leads to no new connection.
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	f.Fuzz(func(t *testing.T, reply []byte) {
		unused, _ := net.Pipe()
		defer unused.Close()
		client := HBase("", MasterService)
		client.conn = scriptedConn{unused, bytes.NewReader(reply)}
		if status, err := ClusterStatus(ended, client, true); (status == nil) == (err == nil) {
			t.Errorf("got %v and %v", status, err)
		}
	})
}
