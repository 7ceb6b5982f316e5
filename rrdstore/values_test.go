package rrdstore

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

func TestValues(t *testing.T) {
	for _, c := range []struct {
		name       string
		kind       rrd.SourceType
		sent, want string // want begins at the second poll
	}{
		{"gauge", rrd.Gauge, "0 1.25 -0.5 1.5E-7 +3 007 .5", "1.25 -0.5 1.5e-07 3 7 0.5"},
		{"junk", rrd.Gauge, "0 NaN 1 inf 0x10 many 1e999 1_0 2", "NaN 1 NaN NaN NaN NaN NaN 2"},
		{"150 digits", rrd.Gauge, "0 1" + strings.Repeat("0", 149), "1e+149"},
		{"fractional counter", rrd.Counter, "0.5 2.0 2.75 18", "0.1 0.05 1.01666666667"},
		{"64-bit counter", rrd.Counter, "18446744073709551000 18446744073709551015 18446744073709551030.0", "1 1"},
		{"exponents", rrd.Counter, "9999985 1.0E7 1.000003E7 10000045", "1 2 1"},
		{"tiny exponents", rrd.Counter, "1.5E-7 3.0E-7", "1e-08"},
		{"32-bit wrap", rrd.Counter, "4294967280 15", "2"},
		{"fast 32-bit wrap", rrd.Counter, "2000000000 3500000000 705032705", "100000000 100000000"},
		{"64-bit wrap", rrd.Counter, "18446744073709551601 15", "2"},
		{"reset", rrd.Counter, "3000000000 3000000150 15 45", "10 NaN 2"},
		{"64-bit reset", rrd.Counter, "5000000000 5000000150 15 45", "10 NaN 2"},
		{"step back", rrd.Counter, "1000 1150 1149 1179", "10 NaN 2"},
		{"fractional reset", rrd.Counter, "10.5 25.5 0.5 15.5", "1 NaN 1"},
		{"junk in a counter", rrd.Counter, "0 15 NaN 45 60", "1 NaN NaN 1"},
		{"derive", rrd.Derive, "30 15 7.5 -7.5", "-1 -0.5 -1"},
		{"dcounter", rrd.DCounter, "1.5 3 0 15", "0.1 NaN 1"},
		{"absolute", rrd.Absolute, "0 30", "2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, layout := newFixture(t), layoutOf(c.kind, 100)
			for i, text := range strings.Fields(c.sent) {
				f.add("singly", layout, i, text)
				f.flush()
			}
			f.add("together", layout, 0, c.sent)
			f.expect("together", 1, c.want)
			f.expectOnDisk("singly", 1, c.want)
		})
	}
}

func rrdtool(t *testing.T, args ...string) string {
	t.Helper()
	return testbed.Run(t, testbed.Peer(t, "rrdtool", args...))
}

func TestRRDToolCarriesOnAnOddCounter(t *testing.T) {
	f := newFixture(t)
	f.add("m", layoutOf(rrd.Counter, 100), 0, "9999985 1.0E7")
	f.flush()
	rrdtool(t, "update", f.file("m"), fmt.Sprint(at(2), ":10000030"))
	f.expect("m", 1, "1 2")
}

func TestValuesAndRatesAreSeenInAnyFile(t *testing.T) {
	for _, source := range []rrd.SourceType{rrd.Gauge, rrd.Counter, rrd.Derive} {
		f := newFixture(t)
		series, batch := f.Dir("c", "h").Series("m", layoutOf(source, 100)), f.NewBatch()
		for i, add := range []func(){
			func() { batch.AddCounter(series, "1000", Rate{}) },
			func() { batch.AddCounter(series, "1150", Rate{150, 15}) },
			func() { batch.AddCounter(series, "1150", Rate{150, 15}) },
			func() { batch.AddValue(series, "500") },
			func() { batch.AddValue(series, "501") },
			func() { batch.AddCounter(series, "3", Rate{}) },
			func() { batch.AddCounter(series, "5.5", Rate{2.5, 10}) },
			func() { batch.AddCounter(series, "100", Rate{-30, 15}) },
		} {
			batch.Reset(at(i))
			add()
			must(t, f.Commit(batch))
		}
		const want = "10 10 500 501 NaN 0.25 -2"
		f.expect("m", 1, want)
		f.die()
		f = f.reopen()
		f.flush()
		f.expectOnDisk("m", 1, want)
		if source != rrd.Gauge {
			rrdtool(t, "update", f.file("m"), fmt.Sprint(at(8), ":145"))
			f.expect("m", 8, "3")
		}
	}
}

func TestSumIsARateInAnyFile(t *testing.T) {
	for _, kind := range []rrd.SourceType{rrd.Gauge, rrd.Counter, rrd.Derive} {
		f := newFixture(t)
		must(t, os.MkdirAll(filepath.Dir(f.file("m")), 0o755))
		must(t, rrd.Create(f.file("m"), layoutOf(kind, 100, "num").definition(), start-1))
		rrdtool(t, "update", f.file("m"), fmt.Sprint(start, ":5000000:2"))
		batch := f.NewBatch()
		for i, sum := range []string{"2.5", "0.25"} {
			batch.Reset(at(i + 1))
			batch.AddSum(f.Dir("c", "h").Series("m", layoutOf(rrd.Gauge, 100, "num")), sum, 3-i)
			must(t, f.Commit(batch))
		}
		f.flush()
		rrdtool(t, "update", f.file("m"), fmt.Sprint(at(3), ":9000000:2"), fmt.Sprint(at(4), ":9000015:2"))
		var result rrd.Result
		must(t, rrd.Fetch(f.file("m"), polls(1, 4), &result))
		want := "[2.5 3 0.25 2 NaN NaN 1 0]"
		if kind == rrd.Gauge {
			want = "[2.5 3 0.25 2 9e+06 2 9.000015e+06 2]"
		}
		if got := fmt.Sprint(result.Values); got != want {
			t.Errorf("%v: got %s, want %s", kind, got, want)
		}
	}
}

// Stock gmetad calls rrdtool's create and update with these arguments.
func TestOrdinaryInputLeavesStocksBytes(t *testing.T) {
	f, r := newFixture(t), rand.New(rand.NewPCG(2, 2))
	total := uint32(1<<32 - 100_000) // wraps
	for name, c := range map[string]struct {
		layout *Layout
		next   func() string
	}{
		"float": {gauge, func() string { return strconv.FormatFloat(r.NormFloat64()*50, 'f', r.IntN(22), 64) }},
		"java":  {gauge, func() string { return strconv.FormatFloat(r.Float64()/1e5, 'E', -1, 64) }},
		"large": {gauge, func() string { return strconv.FormatUint(r.Uint64(), 10) }},
		"count": {layoutOf(rrd.Counter, 100), func() string { total += r.Uint32N(2) * r.Uint32N(5000); return fmt.Sprint(total) }},
		"moves": {layoutOf(rrd.Derive, 100), func() string { return strconv.Itoa(r.IntN(7) - 3) }},
		"sum":   {layoutOf(rrd.Gauge, 100, "num"), func() string { return fmt.Sprintf("%.5f", r.Float64()) }},
	} {
		now, stock := int64(start+7), filepath.Join(t.TempDir(), "stock.rrd")
		create, update := []string{"create", stock, "--step", "15", "--start", fmt.Sprint(now - 1)}, []string{"update", stock}
		for _, source := range c.layout.Sources {
			create = append(create, fmt.Sprintf("DS:%s:%s:120:U:U", source.Name, source.Type))
		}
		for _, archive := range c.layout.Archives {
			create = append(create, archive.String())
		}
		rrdtool(t, create...)
		// One file is ours from the start, and one begins with stock's random row pointers.
		must(t, os.MkdirAll(filepath.Dir(f.file(name)), 0o755))
		must(t, os.WriteFile(f.file(name), read(t, stock), 0o644))
		batch := f.NewBatch()
		for range 300 {
			text, hosts := c.next(), r.IntN(9)
			batch.Reset(now)
			for _, file := range []string{name, name + " new"} {
				if series := f.Dir("c", "h").Series(file, c.layout); name == "sum" {
					batch.AddSum(series, text, hosts)
				} else {
					batch.Add(series, text)
				}
			}
			must(t, f.Commit(batch))
			if name == "sum" {
				text += fmt.Sprint(":", hosts)
			}
			update = append(update, fmt.Sprint(now, ":", text))
			if now += []int64{15, 15, 15, 15, 14, 16, 3, 47, 200}[r.IntN(9)]; r.IntN(30) == 0 {
				f.flush()
			}
		}
		f.flush()
		rrdtool(t, update...)
		if !bytes.Equal(read(t, f.file(name)), read(t, stock)) {
			t.Errorf("%s: the bytes differ from stock's", name)
		}
		if rrdtool(t, "dump", f.file(name+" new")) != rrdtool(t, "dump", stock) {
			t.Errorf("%s: a new file reads differently from stock's", name)
		}
	}
}

func TestFileLeftInTheFutureIsRewound(t *testing.T) {
	now := func() time.Time { return time.Unix(at(5), 0) }
	f := openFixture(t, t.TempDir(), Options{Now: now}, nil)
	f.add("m", gauge, 0, "0 1 2")
	f.add("m", gauge, 60, "60 61")
	f.flush()
	original := read(t, f.file("m"))
	f.add("m", gauge, 4, "4 5")
	f.flush()
	f.expectOnDisk("m", 1, "1 2 NaN NaN 5")
	if !bytes.Equal(read(t, fmt.Sprint(f.file("m"), ".ahead-", at(61))), original) {
		t.Error("the original was not kept")
	}
	f.die() // the journal still has the future samples
	f = f.reopen()
	f.add("m", gauge, 6, "6")
	f.flush()
	f.expectOnDisk("m", 1, "1 2 NaN NaN 5 6")
}

func TestClockThatComesBackBeforeTheWriteCostsNothing(t *testing.T) {
	f := openFixture(t, t.TempDir(), Options{Now: func() time.Time { return time.Unix(at(5), 0) }}, nil)
	f.add("m", gauge, 0, "0 1")
	f.add("m", gauge, 1e7, "99")
	f.add("m", gauge, 2, "2")
	f.flush()
	f.expectOnDisk("m", 1, "1 2")
}

func TestOldSampleDoesNotRewind(t *testing.T) {
	f := newFixture(t)
	f.add("m", gauge, 90, "0 1")
	must(t, f.Close())
	f = f.reopen()
	f.add("m", gauge, 0, "9")
	f.flush()
	f.expectOnDisk("m", 91, "1")
	f.expectStat("samples_skipped", 1)
}

func FuzzValue(f *testing.F) {
	f.Add("1.50", "-0.000", uint16(15))
	f.Add("18446744073709551615", "1.5E-7", uint16(1))
	f.Add("0e99999999", "18446744073709551616", uint16(0))
	f.Fuzz(func(t *testing.T, first, second string, gap uint16) {
		var writer streamWriter
		var stream []byte
		var want []string
		for i, text := range []string{first, second, first} {
			s := sample{time: start + int64(i)*int64(gap)}
			new(decode(appendParsed(nil, text))).value(&s.value)
			kept := string(s.appendText(nil))
			if number, _ := rrd.ParseValue(text); s.plain() && (kept != text || s.float() != number) {
				t.Fatalf("%q is kept as %q, or %v", text, kept, s.float())
			}
			stream, want = writer.append(stream, &s), append(want, fmt.Sprint(s.time, kept))
		}
		var got []string
		for r := readStream(stream); r.next(); {
			got = append(got, fmt.Sprint(r.time, string(r.appendText(nil))))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		var file workFile
		must(t, file.Init(layoutOf(rrd.Counter, 2).definition(), start-1))
		file.apply(backlog{stream, writer.last})
	})
}
