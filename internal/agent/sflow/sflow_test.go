package sflow

import (
	"encoding/binary"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/ganglion/ganglion/xdrproto"
)

// datagram is a sample from 192.0.2.agent, called "host", with one network record.
func datagram(agent, sequence, bytesIn, packetsIn uint32) (out []byte) {
	const name = 'h'<<24 | 'o'<<16 | 's'<<8 | 't'
	for _, word := range []uint32{
		version, 1, 0xc0000200 + agent, 0, sequence, 0, 1,
		compactCounters, 104, sequence, 1, 2,
		hostID, 36, 4, name, 0, 0, 0, 0, 3, 2, 0,
		network, 40, 0, bytesIn, packetsIn, 0, 0, 0, 0, 0, 0, 0,
	} {
		out = binary.BigEndian.AppendUint32(out, word)
	}
	return out
}

func newDecoder() *Decoder { return &Decoder{NameOf: func(string) string { return "" }} }

func TestRates(t *testing.T) {
	const none = -1
	decoder, now := newDecoder(), time.Unix(1800000000, 0)
	for _, step := range []struct {
		what                     string
		sequence, bytes, packets uint32
		byteRate, packetRate     float64
	}{
		{"first", 5, 1000, math.MaxUint32 - 109, none, none},
		{"steady", 6, 3000, math.MaxUint32 - 9, 200, 10},
		{"32-bit wrap", 7, 3000, 40, 0, 5},
		{"step back", 8, 2000, 30, none, none},
		{"seven lost", 16, 2500, 40, 50, 1},
		{"eight lost", 25, 3000, 50, none, none},
		{"unknown field", 26, 3100, math.MaxUint32, 10, none},
		{"known again", 27, 3200, 70, 10, none},
		{"restart", 1, 9000, 90, none, none},
	} {
		got := map[string]float64{"bytes_in": none, "pkts_in": none}
		now = now.Add(10 * time.Second)
		err := decoder.Decode(datagram(1, step.sequence, step.bytes, step.packets), now, 1, func(p *xdrproto.Packet) {
			got[string(p.Name)] = p.Number
		})
		if err != nil || got["bytes_in"] != step.byteRate || got["pkts_in"] != step.packetRate {
			t.Errorf("%s: %v, %v", step.what, got, err)
		}
	}
}

func TestSourcesAreBoundedAndExpire(t *testing.T) {
	decoder, now := newDecoder(), time.Unix(1800000000, 0)
	for _, step := range []struct {
		agent uint32
		after time.Duration
		want  error
	}{{1, 0, nil}, {2, time.Minute, ErrTooMany}, {2, time.Hour, nil}} {
		if err := decoder.Decode(datagram(step.agent, 1, 0, 0), now.Add(step.after), 1, func(*xdrproto.Packet) {}); !errors.Is(err, step.want) {
			t.Errorf("%+v: %v", step, err)
		}
	}
}

func TestTruncatedDatagramsReportNothing(t *testing.T) {
	whole := datagram(1, 1, 0, 0)
	for size := range whole {
		err := newDecoder().Decode(whole[:size], time.Now(), 1, func(p *xdrproto.Packet) { t.Errorf("%d bytes gave %s", size, p.Name) })
		if !errors.Is(err, ErrMalformed) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(datagram(1, 1, 5, 5), datagram(1, 2, 9, 9))
	for _, tag := range []uint32{cpu, memory, disk} {
		first, second := datagram(1, 1, 5, 5), datagram(1, 2, 9, 9)
		binary.BigEndian.PutUint32(first[len(first)-48:], tag)
		binary.BigEndian.PutUint32(second[len(second)-48:], tag)
		f.Add(first, second)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		decoder := newDecoder()
		for i, datagram := range [][]byte{first, second} {
			_ = decoder.Decode(datagram, time.Unix(1800000000+int64(i), 0), 4, func(p *xdrproto.Packet) {
				if math.IsNaN(p.Number) || len(p.Append(nil)) > xdrproto.MaxSize || !p.Spoof {
					t.Errorf("emitted %+v", p)
				}
			})
		}
	})
}
