package link

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

var catalog = gxml.NewCatalog(gxml.Gmetad)

func described(name string) *model.Descriptor {
	return catalog.Describe(model.Descriptor{Name: name, Type: "double", Units: "µs", Slope: model.SlopeBoth, TMax: 60, Extra: []model.Pair{{Name: "GROUP", Value: "g"}}})
}

func stateOf(hosts ...*model.Host) State {
	return State{Hosts: func(yield func(string, *model.Host) bool) {
		for _, host := range hosts {
			if !yield("", host) {
				return
			}
		}
	}}
}

// carry takes a frame across the wire, a byte at a time.
func carry(d *Decoder, kind Type, frame Frame) error {
	reader := Reader{From: iotest.OneByteReader(bytes.NewReader(AppendFrame(nil, kind, frame, nil))), Limit: 1 << 20}
	_, payload, err := reader.Next()
	if err == nil {
		frame, err = d.ParseFrame(payload, catalog)
	}
	if err != nil {
		return err
	}
	return d.Apply(frame, kind == TypeNews)
}

func hostsIn(d *Decoder, now int64) (hosts []*model.Host) {
	new(Lister).List(d, 0, now, func(_ string, host *model.Host) { hosts = append(hosts, host) })
	slices.SortFunc(hosts, func(x, y *model.Host) int { return strings.Compare(x.Name, y.Name) })
	return hosts
}

func TestEveryStateComesBackExactly(t *testing.T) {
	values := rapid.OneOf(
		rapid.StringMatching(`-?[0-9]{1,3}(\.[0-9]{1,2})?`), rapid.StringMatching(`-?[0-9]{16,21}`), rapid.StringMatching(`-?0?\.0{0,19}[0-9]?`),
		rapid.SampledFrom([]string{"", "-", "-0", "+1", "1.", "1e9", " 1", "NaN", "18446744073709551615", "<up>", "né"}))
	rapid.Check(t, func(t *rapid.T) {
		var encoder Encoder
		var decoder Decoder
		for now := int64(1000); now < 1100; now += 15 {
			var hosts []*model.Host
			for _, name := range []string{"a", "b", "c"} {
				if rapid.IntRange(0, 4).Draw(t, "absent") == 0 {
					continue
				}
				host := &model.Host{Name: name, Tags: rapid.SampledFrom([]string{"", "gpu"}).Draw(t, "tags"), Heard: now - rapid.Int64Range(0, 20).Draw(t, "age"), Reported: 5, TMax: 20, Up: true}
				for i := range rapid.SampledFrom([]int{0, 9, 9, 9}).Draw(t, "metrics") {
					host.Metrics = append(host.Metrics, model.Metric{
						Descriptor: described(fmt.Sprint("m", i)), Value: values.Draw(t, "value"),
						Updated: rapid.SampledFrom([]int64{990, now, now - 7}).Draw(t, "updated"), Stale: rapid.IntRange(0, 9).Draw(t, "stale") == 0,
					})
				}
				hosts = append(hosts, host)
			}
			if err := carry(&decoder, TypeSample, encoder.Sample(now*1000+499, stateOf(hosts...))); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(hosts, hostsIn(&decoder, now), cmpopts.EquateEmpty()); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func oneHost(name string, now int64, metric, value string) *model.Host {
	return &model.Host{Name: name, Heard: now, Reported: now, TMax: 20, Metrics: []model.Metric{{Descriptor: described(metric), Value: value, Updated: now}}}
}

// The bytes are worked out from docs/contributing/link-protocol.md.
func TestAChangeTakesAFewBytes(t *testing.T) {
	var encoder Encoder
	encoder.Sample(0, stateOf(oneHost("a", 0, "load", "1.25"), oneHost("b", 0, "load", "7")))
	got := AppendFrame(nil, TypeSample, encoder.Sample(1000, stateOf(oneHost("a", 1, "load", "1.22"), oneHost("b", 0, "load", "7"))), nil)
	want := []byte{2, 9 /* time */, 0xd0, 0x0f /* descriptions */, 0 /* parts */, 0 /* slot */, 0 /* heard, reported */, 0, 0 /* bits */, 1 /* -3 */, 5 << 2}
	if !bytes.Equal(got, want) {
		t.Errorf("got % x, want % x", got, want)
	}
}

func TestNewsLeavesOtherHostsAsTheyWere(t *testing.T) {
	var encoder Encoder
	var decoder Decoder
	if err := errors.Join(
		carry(&decoder, TypeSample, encoder.Sample(0, stateOf(oneHost("a", 0, "load", "1"), oneHost("b", 0, "grid.etcd.state", "up")))),
		carry(&decoder, TypeNews, encoder.News(3000, stateOf(oneHost("a", 3, "load", "2"), oneHost("b", 3, "grid.etcd.state", "down")))),
	); err != nil {
		t.Fatal(err)
	}
	if hosts := hostsIn(&decoder, 3); len(hosts) != 2 || hosts[0].Metrics[0].Value != "1" || hosts[0].Poll.Waited != 3 || hosts[1].Metrics[0].Value != "down" {
		t.Errorf("the hosts are %+v", hosts)
	}
}

func TestNamesThatComeAndGoDoNotFillTheTable(t *testing.T) {
	var encoder Encoder
	decoder := Decoder{Limits: gxml.Limits{Metrics: 10}}
	for i := range int64(3000) {
		if err := carry(&decoder, TypeSample, encoder.Sample(i, stateOf(oneHost("a", 0, fmt.Sprint("job", i), "1")))); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLimits(t *testing.T) {
	full := errors.New("full")
	for name, c := range map[string]struct {
		gxml.Limits
		want error
	}{
		"hosts":   {gxml.Limits{Hosts: 2}, gxml.ErrTooLarge},
		"metrics": {gxml.Limits{Metrics: 2}, gxml.ErrTooLarge},
		"memory":  {gxml.Limits{Reserve: func(int64) error { return full }}, full},
	} {
		decoder := Decoder{Limits: c.Limits}
		frame := new(Encoder).Sample(0, stateOf(oneHost("a", 0, "m", "1"), oneHost("b", 0, "m", "1"), oneHost("c", 0, "m", "1")))
		if err := carry(&decoder, TypeSample, frame); !errors.Is(err, c.want) || decoder.Size() != (Size{}) {
			t.Errorf("%s: %v, and it holds %+v", name, err, decoder.Size())
		}
	}
}

func TestALengthAloneTakesNoMemory(t *testing.T) {
	var most int64
	reader := Reader{From: bytes.NewReader(append([]byte{2, 0xff, 0xff, 0xff, 0x7f}, make([]byte, 3000)...)), Limit: 1 << 30, Reserve: func(bytes int64) error {
		most = max(most, bytes)
		return nil
	}}
	if _, _, err := reader.Next(); !errors.Is(err, io.EOF) || most > 4*3005 {
		t.Errorf("%v, after %d bytes were reserved", err, most)
	}
}

func FuzzStream(f *testing.F) {
	var encoder Encoder
	sum := model.Sum{Descriptor: described("load")}
	sum.Add("3.5")
	first := stateOf(oneHost("a", 0, "load", "1.25"), oneHost("b", 0, "grid.etcd.state", "up"))
	first.Parts = []Part{{Name: "east", IsGrid: true, Summary: model.Summary{Up: 1, Metrics: []model.Sum{sum}, Awaited: []string{"x"}}}}
	stream := AppendFrame(nil, TypeSample, encoder.Sample(0, first), nil)
	f.Add(stream)
	f.Add(AppendFrame(stream, TypeSample, encoder.Sample(15000, stateOf(oneHost("a", 9, "load", "1.50"))), nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		reader, decoder := Reader{From: bytes.NewReader(stream), Limit: 1 << 16}, Decoder{Limits: gxml.Limits{Hosts: 20, Metrics: 100}}
		for {
			kind, payload, err := reader.Next()
			if err != nil {
				return
			}
			if frame, err := decoder.ParseFrame(payload, catalog); err == nil {
				_ = decoder.Apply(frame, kind == TypeNews)
			}
			hosts, metrics := hostsIn(&decoder, 0), 0
			for _, host := range hosts {
				metrics += len(host.Metrics)
			}
			if size := decoder.Size(); size.Hosts != len(hosts) || size.Metrics != metrics || len(hosts) > 20 || metrics > 100 || size.Bytes < 0 {
				t.Fatalf("it holds %d hosts and %d metrics, and says %+v", len(hosts), metrics, size)
			}
		}
	})
}
