package history

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

// midnight is 2027-01-15, in milliseconds.
const midnight = 20833 * dayLength

// plainSample is a sample as the test made it, apart from all packing.
type plainSample struct {
	kind          row.Kind
	value, change string // "" is unknown
	count         int64  // of seconds, or of hosts
}

// plainRow is nil where a host ends.
type plainRow map[string]plainSample

// bench is a store beside a plain map of what it was given.
type bench struct {
	*testing.T
	*Store
	options Options
	now     int64
	plain   map[Key]map[int64]plainRow
}

func newBench(t *testing.T, options Options) *bench {
	b := &bench{T: t, now: midnight, plain: map[Key]map[int64]plainRow{}, options: options}
	b.options.manual, b.options.Now = true, func() time.Time { return time.UnixMilli(b.now) }
	b.options.HeadSpan = math.MaxInt64
	b.open(t.TempDir())
	return b
}

func (b *bench) open(dir string) {
	b.Helper()
	store, err := Open(dir, b.options)
	b.must(err)
	b.Store = store
	b.Cleanup(func() { _ = store.Close() })
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// copy returns the directory as a kill would leave it.
func (b *bench) copy() string {
	dir := b.TempDir()
	b.must(os.CopyFS(dir, os.DirFS(b.dir)))
	return dir
}

// reopened is the same bench on another directory.
func (b *bench) reopened(dir string) *bench {
	other := *b
	other.options.afterStep = nil
	other.open(dir)
	return &other
}

func (b *bench) batches(key Key, time, step int64, samples plainRow) []*row.Batch {
	if b.plain[key] == nil {
		b.plain[key] = map[int64]plainRow{}
	}
	b.plain[key][time] = samples
	var builder row.Builder
	if builder.Begin(key.Cluster, time, step); samples == nil {
		builder.End(key.Host)
		return builder.Batches()
	}
	var columns []row.Column
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(samples))) {
		columns = append(columns, row.Column{Name: name, Kind: samples[name].kind})
	}
	builder.Row(key.Host, row.ShapeOf(columns))
	for _, column := range columns {
		s := samples[column.Name]
		value := row.Parse(s.value)
		if s.value == "NaN" || s.value == "+Inf" {
			value = row.FromFloat(float(s.value))
		}
		builder.Add(row.Sample{Value: value, Change: row.Parse(s.change), Seconds: s.count, Hosts: s.count})
	}
	return builder.Batches()
}

func (b *bench) append(key Key, time int64, samples plainRow) {
	b.Append(b.batches(key, time, 15, samples)...)
}

func gauges(namesAndValues ...any) plainRow {
	samples := plainRow{}
	for pair := range slices.Chunk(namesAndValues, 2) {
		samples[pair[0].(string)] = plainSample{value: fmt.Sprint(pair[1])}
	}
	return samples
}

func float(text string) float64 {
	f, _ := strconv.ParseFloat(text, 64)
	return f
}

func (s plainSample) field(field Field) (float64, bool) {
	counter := s.kind == row.Counter || s.kind == row.Derive
	switch {
	case s.kind == row.Guess:
		return 0, false
	case field == Hosts:
		return float64(s.count), s.kind == row.Sum && s.count > 0
	case field == Rate || field == Reading && counter:
		return float(s.change) / float64(s.count), counter && s.count > 0 && s.change != ""
	}
	return float(s.value), s.value != ""
}

func (b *bench) expected(series model.Series, field Field, start, end int64) (want Points) {
	rows, running := b.plain[Key{Cluster: series.Cluster, Host: series.Host}], false
	for _, time := range slices.Sorted(maps.Keys(rows)) {
		value, known := rows[time][series.Metric].field(field)
		if !known {
			value = ended
		}
		if time >= start && time <= end && (known || running) {
			want.Times, want.Values, running = append(want.Times, time), append(want.Values, value), known
		}
	}
	return want
}

// read leaves out a first point that is the end of something earlier.
func (b *bench) read(v *View, series model.Series, field Field, start, end int64) (got Points) {
	b.Helper()
	b.must(v.Samples(series, field, start, end, &got))
	if len(got.Values) > 0 && IsEnd(got.Values[0]) {
		got.Times, got.Values = got.Times[1:], got.Values[1:]
	}
	return got
}

func sameFloat(x, y float64) bool {
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y) && IsEnd(x) == IsEnd(y)
}

func (b *bench) allSeries() (all []model.Series) {
	for key, rows := range b.plain {
		names := map[string]bool{}
		for _, samples := range rows {
			for name := range samples {
				names[name] = true
			}
		}
		for name := range names {
			all = append(all, model.Series{Cluster: key.Cluster, Host: key.Host, Metric: name})
		}
	}
	slices.SortFunc(all, func(x, y model.Series) int {
		return cmp.Or(cmp.Compare(x.Cluster, y.Cluster), cmp.Compare(x.Host, y.Host), cmp.Compare(x.Metric, y.Metric))
	})
	return all
}

// check compares every way of reading with the plain map.
func (b *bench) check(when string, start, end int64) {
	b.Helper()
	v := b.View()
	defer v.Close()
	selected := map[model.Series]bool{}
	b.must(v.Select(Selector{}, start, end, func(s Series) bool {
		selected[model.Series{Cluster: s.Cluster, Host: s.Host, Metric: s.Name}] = true
		return true
	}))
	for _, series := range b.allSeries() {
		for field := range Reading + 1 {
			got, want := b.read(v, series, field, start, end), b.expected(series, field, start, end)
			if !slices.Equal(got.Times, want.Times) || !slices.EqualFunc(got.Values, want.Values, sameFloat) {
				b.Fatalf("%s: field %d of %v is\n%v, want\n%v", when, field, series, got, want)
			}
			if len(want.Times) > 0 && !selected[series] {
				b.Fatalf("%s: %v was not selected", when, series)
			}
			b.checkLast(when, v, series, field, start, end, want)
			b.checkBuckets(when, v, series, field, start, end)
		}
	}
	if v.Lost() {
		b.Fatalf("%s: a record is damaged", when)
	}
}

func (b *bench) checkLast(when string, v *View, series model.Series, field Field, start, end int64, want Points) {
	b.Helper()
	time, value, found, err := v.Last(series, field, start, end)
	b.must(err)
	running := len(want.Values) > 0 && !IsEnd(want.Values[len(want.Values)-1])
	if running != (found && !IsEnd(value)) || running && (time != want.Times[len(want.Times)-1] || !sameFloat(value, want.Values[len(want.Values)-1])) {
		b.Fatalf("%s: the last of field %d of %v is %v at %d, of %v", when, field, series, value, time, want)
	}
}

// checkBuckets passes over series that change kind or are not finite, whose buckets have tests of their own.
func (b *bench) checkBuckets(when string, v *View, series model.Series, field Field, start, end int64) {
	b.Helper()
	if series.Metric == "fickle" || series.Metric == "odd" {
		return
	}
	got, err := v.Buckets(series, field, start, end, nil)
	b.must(err)
	got = slices.DeleteFunc(got, func(b Bucket) bool { return b.Count == 0 })
	points, groups := b.expected(series, field, bucketEnd(start)-BucketLength+1, bucketEnd(end)), map[int64][]int{}
	for i, time := range points.Times {
		if !IsEnd(points.Values[i]) {
			groups[bucketEnd(time)] = append(groups[bucketEnd(time)], i)
		}
	}
	if len(got) != len(groups) {
		b.Fatalf("%s: field %d of %v has %d buckets, want %d", when, field, series, len(got), len(groups))
	}
	for _, bucket := range got {
		group := groups[bucket.End]
		first, last := group[0], group[len(group)-1]
		want := Bucket{End: bucket.End, Step: 15, Count: int64(len(group)), Min: math.Inf(1), Max: math.Inf(-1), Last: points.Values[last],
			FirstAt: points.Times[first], LastAt: points.Times[last], Rising: series.Metric == "counter" && field == Value}
		want.Ended = last+1 < len(points.Times) && points.Times[last+1] <= bucket.End
		for j, i := range group {
			value := points.Values[i]
			if want.Min, want.Max = min(want.Min, value), max(want.Max, value); !want.Rising || j > 0 {
				want.Sum += value
			}
			if want.Rising && j > 0 && value >= points.Values[group[j-1]] {
				want.Sum -= points.Values[group[j-1]]
			}
		}
		if want.Rising {
			want.First = points.Values[first]
		}
		near := func(got *float64, want, tolerance float64) {
			if math.Abs(*got-want) <= tolerance*max(math.Abs(want), 1e-3) {
				*got = want
			}
		}
		near(&bucket.Sum, want.Sum, 1e-8)
		if series.Metric == "counter" && !want.Rising {
			near(&bucket.Min, want.Min, 1e-8)
			near(&bucket.Max, want.Max, 1e-8)
			near(&bucket.Last, want.Last, 1e-8)
		}
		if bucket != want {
			b.Fatalf("%s: field %d of %v has\n%+v, want\n%+v", when, field, series, bucket, want)
		}
	}
}

// randomRow has every kind of series, with gaps, resets, odd numbers and short-lived names.
func randomRow(r *rand.Rand, key Key, time int64) plainRow {
	if r.IntN(25) == 0 {
		return nil
	}
	sometimes := func(text string) string { return []string{text, ""}[oneIf(r.IntN(12) == 0)] }
	if key.Host == "" {
		return plainRow{"load": {kind: row.Sum, value: sometimes(fmt.Sprint(r.IntN(900))), count: r.Int64N(9)}}
	}
	odd := []string{"NaN", "+Inf", "-0", "18446744073709551615", "1.5E-7", "0.30000000000000004", "1e300", "12", "0.125"}
	samples := plainRow{
		"load":    {value: sometimes(fmt.Sprintf("%.*f", 1+r.IntN(2), 8*r.Float64()))},
		"cores":   {value: "64"},
		"counter": {kind: row.Counter, value: fmt.Sprint(time / 100 % 500_000), change: sometimes(fmt.Sprint(r.IntN(300))), count: r.Int64N(20)},
		"odd":     {value: odd[r.IntN(len(odd))]},
		"fickle":  {kind: []row.Kind{row.Gauge, row.Derive, row.Guess}[time/3_000_000%3], value: fmt.Sprint(r.IntN(9) - 4), change: "-1.5", count: 15},
	}
	samples[fmt.Sprint("job;id=", time/20_000_000)] = plainSample{value: fmt.Sprint(r.Int64())}
	if r.IntN(10) == 0 {
		delete(samples, "load")
	}
	return samples
}

var modelHosts = []Key{{Cluster: "a", Host: "node-1"}, {Cluster: "a", Host: "node-10"}, {Cluster: "a"}, {Cluster: "b", Host: "node-1"}, {Host: row.Own("x")}}

func TestTheStoreAgreesWithAPlainMap(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, b := rand.New(rand.NewPCG(seed, 13)), newBench(t, Options{})
			for step := range 500 {
				switch choice := r.IntN(100); {
				case choice < 62:
					b.now += []int64{15_000, 15_000, 16_000, 300_000, 3_000_000}[r.IntN(5)]
					for _, key := range modelHosts[r.IntN(2):] {
						b.append(key, b.now, randomRow(r, key, b.now))
					}
				case choice < 72: // A backlog, which may replace a row.
					key, time := modelHosts[r.IntN(len(modelHosts))], b.now-r.Int64N(dayLength)
					if times := slices.Sorted(maps.Keys(b.plain[key])); len(times) > 0 && r.IntN(2) == 0 {
						time = times[r.IntN(len(times))]
					}
					b.append(key, time, randomRow(r, key, time))
				case choice < 74: // The clock steps.
					b.now += r.Int64N(dayLength) - dayLength/3
				case choice < 90:
					b.must(b.Flush())
				case choice < 94:
					b.must(b.Compact(t.Context()))
				case choice < 97:
					b.open(b.copy())
				default:
					start := midnight + r.Int64N(max(b.now-midnight, 1))
					b.check(fmt.Sprint("step ", step), start, start+r.Int64N(dayLength))
				}
			}
			b.check("at the end", minTime, maxTime)
			b.now += 40 * dayLength
			b.must(b.Flush())
			b.must(b.Compact(t.Context()))
			b.check("rolled up", minTime, maxTime)
			if troubles := b.Troubles(); troubles != nil {
				t.Error(troubles)
			}
		})
	}
}
