package source

import (
	"io"
	"net"
	"testing"
	"time"
)

func bulkPair(t *testing.T) (source net.Conn, reader bulkReader) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	if source, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { source.Close(); conn.Close() })
	return source, readInBulk(conn.(*net.TCPConn))
}

func TestLinesAreReadTogether(t *testing.T) {
	t.Parallel()
	const lines = 100
	source, reader := bulkPair(t)
	go func() {
		defer source.Close()
		for range lines {
			time.Sleep(time.Millisecond)
			_, _ = io.WriteString(source, "line\n")
		}
	}()
	total, reads := 0, 0
	for buffer := make([]byte, 4096); ; reads++ {
		n, err := reader.Read(buffer)
		if total += n; err != nil {
			break
		}
	}
	if total != lines*len("line\n") || reads > lines/4 {
		t.Errorf("%d bytes came in %d reads", total, reads)
	}
}

func TestATrickleIsNotSilence(t *testing.T) {
	t.Parallel()
	source, reader := bulkPair(t)
	time.AfterFunc(50*time.Millisecond, func() { _, _ = io.WriteString(source, "a") })
	if n, err := reader.Read(make([]byte, 16)); n != 1 || err != nil {
		t.Errorf("read %d bytes, %v", n, err)
	}
}
