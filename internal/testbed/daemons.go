package testbed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Maker is Peer or Ours, for tests that mix stock programs with ours.
type Maker struct {
	Name    string
	Command func(t testing.TB, name string, args ...string) *exec.Cmd
}

// Stock makes Debian's programs.
func Stock() Maker { return Maker{"stock", Peer} }

// Ganglion makes ours.
func Ganglion() Maker { return Maker{"ours", Ours} }

// Gmetad is a running gmetad, stock or ours.
type Gmetad struct {
	*Process
	RRDs             string
	XML, Query, HTTP string // addresses; stock has no HTTP

	maker Maker
	path  string
	base  string
}

// StartGmetad runs a gmetad on free ports with the given further settings, and
// waits until it answers. With no rrds it gets a new directory.
func StartGmetad(t testing.TB, maker Maker, rrds, settings string) *Gmetad {
	t.Helper()
	if rrds == "" {
		rrds = t.TempDir()
	}
	xml, query := FreePort(t), FreePort(t)
	g := &Gmetad{RRDs: rrds, XML: Loopback(xml), Query: Loopback(query), maker: maker, path: filepath.Join(t.TempDir(), "gmetad.conf")}
	g.base = fmt.Sprintf("setuid off\nrrd_rootdir %q\nxml_port %d\ninteractive_port %d\n", rrds, xml, query)
	if maker.Name == Ganglion().Name {
		g.HTTP = Loopback(FreePort(t))
		g.base += "bind_address 127.0.0.1\nhttp_listen " + g.HTTP + "\n"
	}
	g.Configure(t, settings)
	g.Restart(t)
	return g
}

// Configure rewrites the gmetad's settings file.
func (g *Gmetad) Configure(t testing.TB, settings string) {
	t.Helper()
	if err := os.WriteFile(g.path, []byte(g.base+settings+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Restart starts the gmetad again, once it has ended, on the same ports and files.
func (g *Gmetad) Restart(t testing.TB) {
	t.Helper()
	g.Process = Start(t, g.maker.Command(t, "gmetad", "-d", "1", "-c", g.path))
	g.AwaitPort(t, g.Query)
}

// AwaitPort waits until the program accepts connections at the address.
func (p *Process) AwaitPort(t testing.TB, address string) {
	t.Helper()
	Eventually(t, time.Minute, func() error {
		select {
		case <-p.exited:
			t.Fatalf("%s ended at once", p.Cmd)
		default:
		}
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Loopback returns the address of a port on this machine.
func Loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// ServeXML stands in for a gmond: it answers each connection with what document
// returns, which is called one at a time. It returns its address.
func ServeXML(t testing.TB, document func() string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.SetDeadline(time.Now().Add(time.Minute))
			_, _ = conn.Write([]byte(document()))
			_ = conn.Close()
		}
	})
	return listener.Addr().String()
}
