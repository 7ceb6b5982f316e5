package main

import (
	"io"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/xdrproto"
)

// checker fails a test if it is given a datagram that a gmond could not read.
type checker struct{ t *testing.T }

func (c checker) Write(datagram []byte) (int, error) {
	var p xdrproto.Packet
	if err := p.Decode(datagram); err != nil || len(p.Name) == 0 || len(datagram) > xdrproto.MaxSize {
		c.t.Errorf("sent %q: %v", datagram, err)
	}
	return len(datagram), nil
}

func FuzzBatch(f *testing.F) {
	f.Add("waiting 42\n# note\n'a b' \"c d\" type=string title='x y' tmax=5 spoof=a:b\r\nhex -0x1.8 slope=zero\n")
	f.Fuzz(func(t *testing.T, input string) {
		s := sender{options: newOptions(), out: checker{t}}
		_ = s.sendBatch(strings.NewReader(input), io.Discard)
	})
}
