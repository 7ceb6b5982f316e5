package rrdstore

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// countingPast has the value i at each poll i from 0 on.
type countingPast struct {
	recalls int
	err     error
}

func (*countingPast) MayHave(path string, _, _ int64) bool { return path != "c/h/none.rrd" }

func (p *countingPast) Recall(_ string, gap *Gap) error {
	p.recalls++
	for i := range 100 {
		gap.Add(at(i), strconv.Itoa(i), 0)
	}
	return p.err
}

func TestANewFileIsFilledFromThePast(t *testing.T) {
	f := openFixture(t, t.TempDir(), Options{Past: new(countingPast)}, nil)
	f.add("m", gauge, 4, "40 50")
	f.expect("m", 1, "1 2 3 40 50")
	f.expectFrom(func(name string, q rrd.Query, result *rrd.Result) error {
		return f.Dir("c", "h").Peek(name, func(file *rrd.File) error { return file.Fetch(q, result) })
	}, "m", 1, "NaN NaN NaN NaN 50")
	f.flush()
	f.expectOnDisk("m", 1, "1 2 3 40 50")
	f.expectStat("pending_samples", 0)
}

func TestAFileThatWasLeftBehindIsFilledInOnce(t *testing.T) {
	f, past := newFixture(t), new(countingPast)
	f.add("m", gauge, 0, "7 7")
	f.add("none", gauge, 0, "7")
	f.add("current", gauge, 19, "7")
	must(t, f.Close())
	f.options.Past = past
	f = f.reopen()
	f.add("m", gauge, 20, "7")
	f.add("current", gauge, 20, "7")
	f.expect("m", 18, "18 19 7")

	past.err = errors.New("unreadable")
	f.trim()
	f.expectTrouble("unreadable")
	past.err, past.recalls = nil, 0
	f.add("none", gauge, 20, "7")
	f.flush()
	f.expectOnDisk("m", 1, "7 2 3")
	f.expectOnDisk("m", 18, "18 19 7")
	f.add("m", gauge, 24, "8") // The caller gave nothing in between, so there is nothing.
	f.flush()
	if past.recalls != 1 {
		t.Errorf("%d recalls", past.recalls)
	}
}

type spanPast struct{}

func (spanPast) MayHave(string, int64, int64) bool { return true }

func (spanPast) Recall(_ string, gap *Gap) error {
	gap.AddSpan(at(0), at(40), "2.5", 3)
	gap.AddSpan(at(42), at(82), "4", 3)
	return nil
}

func TestASpanLongerThanTheHeartbeatIsKnownThroughout(t *testing.T) {
	f := openFixture(t, t.TempDir(), Options{Past: spanPast{}}, nil)
	f.add("m", layoutOf(rrd.Gauge, 100, "num"), 83, "5")
	f.flush()
	f.expectOnDisk("m", 1, strings.Repeat("2.5 ", 40)+"NaN NaN "+strings.Repeat("4 ", 40)+"5")
	var result rrd.Result
	must(t, rrd.Fetch(f.file("m"), polls(20, 20), &result))
	if got := fmt.Sprint(result.Values); got != "[2.5 3]" {
		t.Errorf("the sum and its hosts are %s", got)
	}
}
