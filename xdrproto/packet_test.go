package xdrproto_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	xdr "github.com/davecgh/go-xdr/xdr2"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

func TestStockPacketsRoundTrip(t *testing.T) {
	kinds := map[xdrproto.Kind]bool{}
	var packet xdrproto.Packet
	for _, capture := range testbed.Captures(t) {
		if err := packet.Decode(capture.Datagram); err != nil {
			t.Fatalf("%s: %v", capture.Label, err)
		}
		if !strings.Contains(capture.Label, fmt.Sprintf(".%d", packet.Kind)) {
			t.Errorf("%s decoded as kind %d", capture.Label, packet.Kind)
		}
		if got := packet.Append(nil); !bytes.Equal(got, capture.Datagram) {
			t.Errorf("%s:\n got %x\nwant %x", capture.Label, got, capture.Datagram)
		}
		kinds[packet.Kind] = true
	}
	if len(kinds) != 9 {
		t.Errorf("only kinds %v were covered", kinds)
	}
}

func marshal(t *testing.T, fields ...any) []byte {
	t.Helper()
	var datagram bytes.Buffer
	for _, field := range fields {
		if _, err := xdr.Marshal(&datagram, field); err != nil {
			t.Fatal(err)
		}
	}
	return datagram.Bytes()
}

func TestNumbersAgreeWithAnXDRLibrary(t *testing.T) {
	for _, c := range []struct {
		kind xdrproto.Kind
		wire any
		want float64
	}{
		{xdrproto.KindUint16, uint16(65535), 65535},
		{xdrproto.KindInt16, int16(-32768), -32768},
		{xdrproto.KindInt32, int32(-2e9), -2e9},
		{xdrproto.KindUint32, uint32(4e9), 4e9},
		{xdrproto.KindFloat, float32(-0.375), -0.375},
		{xdrproto.KindDouble, math.Pi, math.Pi},
	} {
		datagram := marshal(t, uint32(c.kind), "a:b", "name5", true, "%g", c.wire)
		var p xdrproto.Packet
		if err := p.Decode(datagram); err != nil || p.Number != c.want || !p.Spoof || string(p.Name) != "name5" {
			t.Errorf("kind %d: %+v, %v", c.kind, p, err)
		}
		if !bytes.Equal(p.Append(nil), datagram) || xdrproto.KindOf(c.kind.Type()) != c.kind {
			t.Errorf("kind %d does not encode back", c.kind)
		}
	}
}

func TestOutOfRangeIntegersSaturate(t *testing.T) {
	for number, want := range map[float64]float64{-1: 0, 70000: 65535, 2.9: 2} {
		p := xdrproto.Packet{Kind: xdrproto.KindUint16, Number: number}
		if err := p.Decode(p.Append(nil)); err != nil || p.Number != want {
			t.Errorf("%v became %v, %v", number, p.Number, err)
		}
	}
}

func TestBadPackets(t *testing.T) {
	whole := marshal(t, uint32(133), "h", "m", false, "%s", "abcd5678")
	var p xdrproto.Packet
	for size := range len(whole) {
		// The rest stays in the slice's capacity, as it would in a reused buffer.
		if err := p.Decode(whole[:size]); !errors.Is(err, xdrproto.ErrTruncated) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	for want, datagram := range map[error][]byte{
		xdrproto.ErrOldFormat: marshal(t, uint32(0), "float", "m", "1"),
		xdrproto.ErrKind:      marshal(t, uint32(192), "h", "m", false),
		xdrproto.ErrTruncated: marshal(t, uint32(136), uint32(math.MaxUint32), "h"),
		nil:                   marshal(t, uint32(128), "h", "m", false, "float", "m", "", [4]uint32{3, 60, 0, 1}),
	} {
		if err := p.Decode(datagram); !errors.Is(err, want) {
			t.Errorf("%x: got %v, want %v", datagram, err, want)
		}
	}
}

func TestOversizeMetricSendsNothing(t *testing.T) {
	var sent bytes.Buffer
	err := xdrproto.Gauge("m", "").SendText(&sent, strings.Repeat("x", xdrproto.MaxSize))
	if !errors.Is(err, xdrproto.ErrTooLarge) || sent.Len() > 0 {
		t.Errorf("sent %d bytes, error %v", sent.Len(), err)
	}
}

func TestAppendValue(t *testing.T) {
	const double, unsigned = xdrproto.KindDouble, xdrproto.KindUint32
	for _, c := range []struct {
		kind   xdrproto.Kind
		format string
		number float64
		want   string
	}{
		// As stock gmond prints them.
		{double, "%.1f", 0.25, "0.3"}, {double, "%.0f", 2.5, "3"}, {double, "%.2f", 0.125, "0.13"},
		{double, "%.2f", 1.005, "1.00"}, {double, "%.1f", -0.01, "-0.0"}, {double, "%lf", 99.9999999, "100.000000"},
		{double, "%e", 1234.5, "1.234500e+03"}, {double, "%g", 1234567.8, "1234570"}, {double, "%f", math.NaN(), "nan"},
		{unsigned, "%d", math.MaxUint32, "-1"}, {unsigned, "%5u ms", 5, "    5 ms"}, {unsigned, "", 5, ""},
		{xdrproto.KindInt16, "%hd", -7, "-7"}, {xdrproto.KindInt32, "%05d%%", -7, "-0007%"},
		// Where stock crashes or prints a wrong number.
		{unsigned, "%s", 7, "7"}, {unsigned, "%n%n", 7, "7%n"}, {unsigned, "%.2f", 7, "7.00"}, {unsigned, "%", 7, "7"},
		{xdrproto.KindFloat, "%u", float64(float32(0.1)), "0.1"}, {double, "%f", math.Inf(-1), "-inf"},
		{unsigned, "%99999999999u", 7, strings.Repeat(" ", 63) + "7"},
	} {
		p := xdrproto.Packet{Kind: c.kind, Format: []byte(c.format), Number: c.number}
		if got := string(p.AppendValue([]byte("9"))); got != "9"+c.want {
			t.Errorf("%q of %v: got %q, want %q", c.format, c.number, got[1:], c.want)
		}
	}
}

func TestReusedStorageAllocatesNothing(t *testing.T) {
	captures := testbed.Captures(t)
	var packet xdrproto.Packet
	buffer := make([]byte, 0, xdrproto.MaxSize)
	allocations := testing.AllocsPerRun(5, func() {
		for _, capture := range captures {
			_ = packet.Decode(capture.Datagram)
			packet.AppendValue(buffer)
			packet.Append(buffer)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzDecode(f *testing.F) {
	for _, capture := range testbed.Captures(f) {
		f.Add(capture.Datagram)
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		var first, second xdrproto.Packet
		if first.Decode(datagram) != nil {
			return
		}
		if text := first.AppendValue(nil); len(text) > len(datagram)+400 {
			t.Errorf("format %q gave %d bytes", first.Format, len(text))
		}
		encoded := first.Append(nil)
		if err := second.Decode(encoded); err != nil || !bytes.Equal(second.Append(nil), encoded) {
			t.Errorf("%x does not survive a round trip: %v", encoded, err)
		}
	})
}

func BenchmarkDecodeAndFormat(b *testing.B) {
	packet := xdrproto.Packet{Kind: xdrproto.KindFloat, Name: []byte("load_one"), Format: []byte("%.2f"), Number: 12.34}
	datagram, text := packet.Append(nil), make([]byte, 0, 32)
	for b.Loop() {
		_ = packet.Decode(datagram)
		packet.AppendValue(text)
	}
}
