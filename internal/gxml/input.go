package gxml

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// MaxElement is the most that one tag, or one METRIC with its extra data, may
// take up. Stock gmond stops at 1 kB a line.
const MaxElement = 64 << 10

type readBuffer [4 * MaxElement]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// decompressed undoes gmond's gzip_output, which nothing announces.
func decompressed(from io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(from)
	switch start, err := buffered.Peek(2); {
	case string(start) == "\x1f\x8b":
		return gzip.NewReader(buffered)
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	}
	return buffered, nil
}

// input is a window on a stream. After fill, data holds a whole element or the
// end of the stream, so the parsers work on plain slices.
type input struct {
	from   io.Reader
	buffer *readBuffer
	data   []byte // read but not yet parsed
	total  int64
	limit  int64
	err    error // why reading stopped
}

func (in *input) fill() {
	if len(in.data) < MaxElement && in.err == nil {
		in.refill()
	}
}

func (in *input) refill() {
	held := copy(in.buffer[:], in.data)
	for held < 2*MaxElement && in.err == nil {
		var n int
		n, in.err = in.from.Read(in.buffer[held:])
		held += n
		in.total += int64(n)
	}
	if in.limit > 0 && in.total > in.limit {
		held, in.err = 0, fmt.Errorf("%w: more than %d MB of XML", ErrTooLarge, in.limit>>20)
	}
	in.data = in.buffer[:held]
}

// nextTag moves to the next "<" and reports whether there is one.
func (in *input) nextTag() bool {
	if len(in.data) > MaxElement && in.data[0] == '\n' && in.data[1] == '<' {
		in.data = in.data[1:]
		return true
	}
	return in.skipTo("<")
}

// skipTo moves to the next occurrence of marker and reports whether there is one.
func (in *input) skipTo(marker string) bool {
	for {
		if at := bytes.Index(in.data, []byte(marker)); at >= 0 {
			in.data = in.data[at:]
			in.fill()
			return hasPrefix(in.data, marker)
		}
		if in.err != nil {
			in.data = nil
			return false
		}
		in.data = in.data[max(0, len(in.data)-len(marker)):]
		in.refill()
	}
}

// window returns as much of the data as one element may take.
func (in *input) window() []byte { return in.data[:min(len(in.data), MaxElement)] }

// offset is the position in the stream, for messages.
func (in *input) offset() int64 { return in.total - int64(len(in.data)) }

// ended explains why the document stopped short.
func (in *input) ended() error {
	switch {
	case !errors.Is(in.err, io.EOF):
		return in.err
	case in.total == 0:
		return errors.New("it closed the connection without sending anything; check its acl or trusted_hosts")
	}
	return fmt.Errorf("the XML stops after %d bytes, before </GANGLIA_XML>", in.total)
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}
