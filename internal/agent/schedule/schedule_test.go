package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

// fake is a module whose readings are a function of the time.
type fake struct {
	metrics []*collect.Metric
	listed  func(second int) int // how many of them exist; nil is all
	read    func(second int) (float64, error)
}

func newFake(read func(int) (float64, error), names ...string) *fake {
	f := &fake{read: read}
	for _, name := range names {
		f.metrics = append(f.metrics, &collect.Metric{Name: name, Type: "float", Format: "%.0f"})
	}
	return f
}

func steady(int) (float64, error) { return 1, nil }

// second is the time in a synctest bubble, whose clock starts at the year 2000.
func second() int { return int(time.Now().Unix() - 946684800) }

func (f *fake) Metrics(context.Context) ([]*collect.Metric, error) {
	if f.listed != nil {
		return f.metrics[:f.listed(second())], nil
	}
	return f.metrics, nil
}

func (f *fake) Collect(_ context.Context, wanted []*collect.Metric, samples []collect.Sample) ([]collect.Sample, error) {
	number, err := f.read(second())
	if err != nil {
		return samples, err
	}
	for _, metric := range wanted {
		samples = append(samples, collect.Sample{Metric: metric, Number: number})
	}
	return samples, nil
}

type poller struct{ *fake }

func (poller) Interval() time.Duration { return 10 * time.Second }

func (p poller) Poll(ctx context.Context) ([]collect.Sample, error) {
	metrics, _ := p.Metrics(ctx)
	return p.Collect(ctx, metrics, nil)
}

// wire records, for each metric, the seconds at which it was sent. A star marks metadata.
type wire struct {
	mu      sync.Mutex
	sent    map[string]string
	packets []xdrproto.Packet
	down    func(second int) bool
}

func (w *wire) Write(datagram []byte) (int, error) {
	if w.down != nil && w.down(second()) {
		return 0, errors.New("connection refused")
	}
	var p xdrproto.Packet
	if err := p.Decode([]byte(string(datagram))); err != nil {
		return 0, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.packets = append(w.packets, p)
	if p.Kind == xdrproto.KindMetadata {
		w.sent[string(p.Name)] += "*"
	} else {
		w.sent[string(p.Name)] += fmt.Sprint(second(), " ")
	}
	return len(datagram), nil
}

type scenario struct {
	settings string
	modules  []any
	unheard  bool
	override string
	down     func(second int) bool
	at25     func(*Scheduler)
	seconds  int
	want     map[string]string
	logged   string
}

func (c scenario) run(t *testing.T) (packets []xdrproto.Packet) {
	synctest.Test(t, func(t *testing.T) {
		settings, _, err := conf.ParseGmond("test", []byte(c.settings))
		if err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		out := &wire{sent: map[string]string{}, down: c.down}
		config := Config{Settings: settings, Unheard: c.unheard, Override: c.override, Out: out, Counters: &Counters{}, Log: slog.New(slog.NewTextHandler(&log, nil))}
		for i, module := range c.modules {
			m := &Module{Module: collect.Module{Name: fmt.Sprint("fake", i)}}
			if m.Poller, _ = module.(collect.Poller); m.Poller == nil {
				m.Collector = module.(collect.Collector)
			}
			config.Modules = append(config.Modules, m)
		}
		s := New(config)
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(c.seconds)*time.Second+time.Second/2)
		defer cancel()
		if c.at25 != nil {
			time.AfterFunc(25*time.Second, func() { c.at25(s) })
		}
		s.Run(ctx)
		time.Sleep(time.Hour) // for modules that hang
		for name, want := range c.want {
			if got := strings.TrimSpace(out.sent[name]); got != want {
				t.Errorf("%s was sent at %q, want %q", name, got, want)
			}
		}
		if !strings.Contains(log.String(), c.logged) {
			t.Errorf("no %q in the log: %s", c.logged, &log)
		}
		packets = out.packets
	})
	return packets
}

func request(name, spoof string) func(*Scheduler) {
	return func(s *Scheduler) {
		s.Request(&xdrproto.Packet{Name: []byte(name), Host: []byte(spoof), Spoof: spoof != ""})
	}
}

func TestSchedule(t *testing.T) {
	const (
		slowly    = "collection_group { collect_every = 20 time_threshold = 90 metric { name = a value_threshold = 5 } metric { name = b } }"
		heartbeat = "collection_group { collect_once = yes time_threshold = 20 metric { name = heartbeat } }"
		often     = "collection_group { collect_every = 10 time_threshold = 10 metric { name = a } metric { name = b } }"
	)
	// It creeps by 4 a sample, and jumps once.
	jumping := func(second int) (float64, error) { return float64(second/5 + min(second/40, 1)), nil }
	stumbling := func(how func() error) func(int) (float64, error) {
		return func(second int) (float64, error) {
			if second == 20 {
				return 1, how()
			}
			return 1, nil
		}
	}
	expiring, appearing, passing := newFake(steady, "a"), newFake(steady, "disk_a", "DISK_b"), newFake(steady, "a", "b")
	expiring.metrics[0].DMax = 60
	prompt, counting := newFake(steady, "a"), newFake(steady, "a", "b")
	prompt.metrics[0].TMax, prompt.metrics[0].Slope, counting.metrics[0].Slope = 70, model.SlopeBoth, model.SlopePositive
	appearing.listed = func(second int) int { return min(1+second/50, 2) }
	passing.listed = func(second int) int { return 1 + second/20%2 }
	usual := func() []any { return []any{newFake(steady, "a", "b", "heartbeat")} }

	for name, c := range map[string]scenario{
		"a value threshold sends the whole group": {
			settings: slowly, modules: []any{newFake(jumping, "a"), newFake(steady, "b")}, seconds: 230,
			want: map[string]string{"a": "*0 40 130 220", "b": "*0 40 130 220"},
		},
		"a metric that varies is sent within its TMAX": {
			settings: slowly, modules: []any{prompt}, seconds: 150, want: map[string]string{"a": "*0 70 140"},
		},
		"a counter is sent only as it is read": {
			settings: "collection_group { collect_every = 30 time_threshold = 45 metric { name = a } }", modules: []any{counting}, seconds: 100,
			want: map[string]string{"a": "*0 30 60 90"},
		},
		"a counter's reading is not sent twice": {
			settings: "collection_group { collect_every = 30 time_threshold = 10 metric { name = a } metric { name = b } }", modules: []any{counting}, seconds: 40,
			want: map[string]string{"a": "*0 30", "b": "*0 10 20 30 40"},
		},
		"all is repeated each minute when requests may not arrive": {
			settings: slowly, modules: []any{newFake(jumping, "a", "b")}, unheard: true, seconds: 180,
			want: map[string]string{"b": "*0 40 *60 *120 *180"},
		},
		"send_metadata_interval": {
			settings: heartbeat + "globals { send_metadata_interval = 50 }", modules: usual(), unheard: true, seconds: 120,
			want: map[string]string{"heartbeat": "*0 20 40 *60 80 100 *120"},
		},
		"collect_once reads until it succeeds": {
			settings: heartbeat, seconds: 60, want: map[string]string{"heartbeat": "*20 40 60"},
			modules: []any{newFake(func(second int) (float64, error) {
				if second != 20 {
					return 0, errors.New("only once")
				}
				return 1, nil
			}, "heartbeat")},
		},
		"a request is answered at the next wake": {
			settings: slowly, modules: usual(), at25: request("a", ""), seconds: 60, want: map[string]string{"a": "*0 *40", "b": "*0 40"},
		},
		"a request for an overridden host": {
			settings: slowly, modules: usual(), override: "x:x", at25: request("a", "x:x"), seconds: 60, want: map[string]string{"a": "*0 *40"},
		},
		"a request for another host": {
			settings: slowly, modules: usual(), override: "x:x", at25: request("a", "y:y"), seconds: 60, want: map[string]string{"a": "*0"},
		},
		"a receiver that missed the start gets everything": {
			settings: slowly + heartbeat, modules: usual(), at25: request("heartbeat", ""), seconds: 60, want: map[string]string{"b": "*0 *40"},
		},
		"a collector that comes back gets everything": {
			settings: slowly + heartbeat, modules: usual(), down: func(second int) bool { return second < 30 }, seconds: 80,
			want: map[string]string{"b": "*41", "heartbeat": "40 41 *41 61"},
		},
		// A refusal from far away is learnt only at a later write.
		"a collector that stays down does not have everything sent again": {
			settings: slowly + heartbeat, modules: usual(), down: func(second int) bool { return second != 20 }, seconds: 80,
			want: map[string]string{"b": ""},
		},
		"a hung module costs only its own metrics": {
			settings: often, seconds: 70, logged: "not answering",
			modules: []any{newFake(stumbling(func() error { time.Sleep(35 * time.Second); return nil }), "a"), newFake(steady, "b")},
			want:    map[string]string{"a": "*0 10 55 61", "b": "*0 10 21 31 41 51 61"},
		},
		"a failure is not a value": {
			settings: often, seconds: 30, logged: "no sensor", want: map[string]string{"a": "*0 10 30", "b": "*0 10 20 30"},
			modules: []any{newFake(stumbling(func() error { return errors.New("no sensor") }), "a"), newFake(steady, "b")},
		},
		"a panic is a failure": {
			settings: often, seconds: 30, logged: "panic: bug", want: map[string]string{"a": "*0 10 30"},
			modules: []any{newFake(stumbling(func() error { panic("bug") }), "a")},
		},
		"a metric is described within its DMAX": {
			settings: slowly, modules: []any{expiring}, seconds: 90, want: map[string]string{"a": "*0 *30 *60 *90"}, logged: "metric=b at=test:1",
		},
		"a prefix finds new devices": {
			settings: "collection_group { collect_every = 500 metric { name = disk_ } }", modules: []any{appearing}, seconds: 130,
			want: map[string]string{"disk_a": "*0 60", "DISK_b": "*60"},
		},
		"a poller needs no group": {
			modules: []any{poller{passing}}, seconds: 60, at25: request("a", ""),
			want: map[string]string{"a": "*0 10 20 *30 40 50 60", "b": "*20 30 *60"},
		},
	} {
		t.Run(name, func(t *testing.T) { c.run(t) })
	}
}

func TestNameMatchTitlesAndModuleSpoofing(t *testing.T) {
	module := newFake(steady, "port12_in", "other")
	module.metrics[0].Extra = []model.Pair{{Name: "SPOOF_HOST", Value: "192.0.2.7:switch"}, {Name: "SPOOF_NAME", Value: "in"}}
	packets := scenario{
		settings: `collection_group { metric { name_match = "t([0-9]+)_(in|out)" title = "Port \\1 \\2" } }`,
		modules:  []any{module}, override: "x:x",
	}.run(t)
	if len(packets) != 2 {
		t.Fatalf("sent %+v", packets)
	}
	if got := fmt.Sprintf("%s %s %s", packets[1].Host, packets[1].Name, packets[0].Extra[0]); got != "192.0.2.7:switch in:port12_in {TITLE Port 12 in}" {
		t.Error(got)
	}
}

func TestValuesTravelWithoutLoss(t *testing.T) {
	for _, c := range []struct {
		typeName, format string
		number           float64
		kind             xdrproto.Kind
		want             string
	}{
		{"float", "%.0f", 1 << 30, xdrproto.KindFloat, "1073741824"},
		{"float", "%.0f", 1<<30 + 1, xdrproto.KindDouble, "1073741825"},
		{"uint32", "%u", 1 << 40, xdrproto.KindString, "1099511627776"},
		{"uint32", "%u", -3, xdrproto.KindString, "-3"},
		{"uint16", "%hu", 3, xdrproto.KindUint16, "3"},
		// Stock receivers would die of the first, and show 0 for the others.
		{"uint32", "%s", 3, xdrproto.KindString, "3"},
		{"uint32", "%.2f", 3, xdrproto.KindString, "3"},
		{"double", "%d", 2.5, xdrproto.KindString, "2.5"},
	} {
		module := newFake(func(int) (float64, error) { return c.number, nil }, "m")
		module.metrics[0].Type, module.metrics[0].Format = c.typeName, c.format
		p := scenario{settings: "collection_group { metric { name = m } }", modules: []any{module}}.run(t)[1]
		if got := string(p.AppendValue(nil)); p.Kind != c.kind || got != c.want {
			t.Errorf("%+v: sent %q as kind %d", c, got, p.Kind)
		}
	}
}

func TestASlowPatternCostsOnlyItsOwnMetrics(t *testing.T) {
	settings, _, err := conf.ParseGmond("test", []byte(`collection_group {
		metric { name_match = '^(?!b)(a|aa|\1a)+$' }
		metric { name_match = '^rx_(?!lo)(.+)' title = 'In on \1' } }`))
	if err != nil {
		t.Fatal(err)
	}
	chosen, missed := NewMenu(newFake(steady, strings.Repeat("a", 200)+"!", "rx_lo", "rx_eth0").metrics).Choose(settings.Groups[0])
	if len(chosen) != 1 || chosen[0].Title != "In on eth0" || len(missed) != 1 || !errors.Is(missed[0].Err, conf.ErrSlowPattern) {
		t.Errorf("chose %+v and missed %+v", chosen, missed)
	}
}
