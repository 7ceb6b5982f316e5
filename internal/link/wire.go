package link

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Type is the kind of a message. A receiver passes over those that it does not know.
type Type byte

// What a sender says.
const (
	TypeHello   Type = 1
	TypeSample  Type = 2 // a frame of the whole state
	TypeNews    Type = 3 // a frame of the hosts that report on grid systems
	TypeBeat    Type = 4
	TypePast    Type = 5 // a frame of the backlog
	TypePastEnd Type = 6
	TypeGoodbye Type = 7
)

// What gmetad says.
const (
	TypeWelcome Type = 64
	TypeRefusal Type = 65
	TypeAck     Type = 66
	TypeReplay  Type = 67
)

// Role is what a sender speaks for.
type Role string

// The roles.
const (
	Node      Role = "node"      // its own machine
	Collector Role = "collector" // all that it hears
	Child     Role = "child"     // a grid
)

// Hello opens a connection. Its times are milliseconds on the sender's Clock.
type Hello struct {
	Secret  []byte `json:"secret"`
	Role    Role   `json:"role"`
	Name    string `json:"name"`
	Address string `json:"address"`
	// Session is the same for as long as the sender runs, and so keeps its backlog.
	Session   string `json:"session"`
	Transient bool   `json:"transient,omitempty"`
	Time      int64  `json:"time"`
	// Owed is when the backlog that gmetad has not acknowledged begins, or 0.
	Owed int64 `json:"owed,omitempty"`
}

// Welcome answers a Hello.
type Welcome struct {
	// Name is the cluster or grid that the token admits to.
	Name string `json:"name"`
	// SampleAt is a moment at which to sample. So is every Step before and after it.
	SampleAt int64 `json:"sample_at"`
}

// ErrMalformed is wrapped by the error for bytes that break the protocol.
var ErrMalformed = errors.New("the link's protocol was broken")

// AppendMessage adds a message to out.
func AppendMessage(out []byte, kind Type, payload []byte) []byte {
	return append(binary.AppendUvarint(append(out, byte(kind)), uint64(len(payload))), payload...)
}

// JSONMessage returns a message that holds a Hello or a Welcome.
func JSONMessage(kind Type, value any) []byte {
	payload, _ := json.Marshal(value) // Neither has anything that can fail.
	return AppendMessage(nil, kind, payload)
}

// TimesMessage returns a message that holds only times.
func TimesMessage(kind Type, times ...int64) []byte {
	var payload []byte
	for _, time := range times {
		payload = binary.AppendVarint(payload, time)
	}
	return AppendMessage(nil, kind, payload)
}

// ParseTimes reads the payload of a TimesMessage.
func ParseTimes(payload []byte, into ...*int64) error {
	in := input{data: payload}
	for _, time := range into {
		*time = in.signed()
	}
	return in.err
}

// Reader splits a connection into messages. It keeps only a small buffer between them.
type Reader struct {
	From io.Reader
	// Limit is the longest payload.
	Limit int
	// Reserve is asked before a payload takes more memory. It may be nil.
	Reserve func(bytes int64) error

	buffer []byte
	start  int
}

const smallBuffer = 512

// Next returns the next message. The payload is valid until the next call.
func (r *Reader) Next() (Type, []byte, error) {
	for {
		held, need := r.buffer[r.start:], smallBuffer
		if len(held) > 1 {
			size, width := binary.Uvarint(held[1:])
			if width < 0 || size > uint64(r.Limit) {
				return 0, nil, fmt.Errorf("%w: a message is longer than %d bytes", ErrMalformed, r.Limit)
			}
			if width > 0 {
				if need = 1 + width + int(size); need <= len(held) {
					r.start += need
					return Type(held[0]), held[1+width : need], nil
				}
			}
		}
		if err := r.fill(held, need); err != nil {
			return 0, nil, err
		}
	}
}

// fill reads more. The buffer grows with what has arrived, and not with what is promised.
func (r *Reader) fill(held []byte, need int) error {
	if size := max(min(need, 4*len(held)), smallBuffer); size > cap(r.buffer) && len(held) == cap(r.buffer) || need <= smallBuffer && cap(r.buffer) != smallBuffer {
		if r.Reserve != nil {
			if err := r.Reserve(int64(size)); err != nil {
				return err
			}
		}
		r.buffer = append(make([]byte, 0, size), held...)
	} else if r.start > 0 {
		r.buffer = append(r.buffer[:0], held...)
	}
	r.start = 0
	n, err := r.From.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	if r.buffer = r.buffer[:len(r.buffer)+n]; n > 0 {
		return nil
	}
	return err
}

// input reads a payload. After its first error it gives only zeros.
type input struct {
	data []byte
	err  error
}

func (in *input) fail(what string) {
	if in.data = nil; in.err == nil {
		in.err = fmt.Errorf("%w: %s", ErrMalformed, what)
	}
}

func (in *input) unsigned() uint64 {
	if len(in.data) > 0 && in.data[0] < 0x80 {
		n := in.data[0]
		in.data = in.data[1:]
		return uint64(n)
	}
	n, width := binary.Uvarint(in.data)
	if width <= 0 {
		in.fail("a number is cut short")
		return 0
	}
	in.data = in.data[width:]
	return n
}

func (in *input) signed() int64 { return unzigzag(in.unsigned()) }

// count reads the length of a list, each of whose items takes a byte at least.
func (in *input) count() int {
	n := in.unsigned()
	if n > uint64(len(in.data)) {
		in.fail("a list is longer than its message")
		return 0
	}
	return int(n)
}

func (in *input) take(n int) []byte {
	if n > len(in.data) {
		in.fail("a message is cut short")
		return nil
	}
	taken := slices.Clip(in.data[:n])
	in.data = in.data[n:]
	return taken
}

func (in *input) bytes() []byte { return in.take(in.count()) }

func zigzag(n int64) uint64   { return uint64(n<<1) ^ uint64(n>>63) }
func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func appendTexts(out []byte, texts ...string) []byte {
	for _, text := range texts {
		out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
	return out
}

func appendNumbers(out []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		out = binary.AppendVarint(out, number)
	}
	return out
}

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}
