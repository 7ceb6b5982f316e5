package source

import (
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/netserve"
)

const (
	bulkBytes = 256 << 10
	bulkWait  = time.Second
)

// bulkReader sleeps until much of an answer has arrived, or its end. Stock gmond
// writes a line at a time, and being woken for each costs twenty times the scan.
type bulkReader struct{ conn *net.TCPConn }

func readInBulk(conn *net.TCPConn) bulkReader {
	r := bulkReader{conn}
	r.wakeAt(bulkBytes)
	return r
}

func (r bulkReader) Read(p []byte) (int, error) {
	if n, err := netserve.Impatient(r.conn, bulkWait).Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	// A slow source is not a silent one.
	r.wakeAt(1)
	defer r.wakeAt(bulkBytes)
	return netserve.Impatient(r.conn, silenceTimeout-bulkWait).Read(p)
}

// wakeAt ignores failure, which costs only the saving.
func (r bulkReader) wakeAt(bytes int) {
	if raw, err := r.conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes) })
	}
}
