package rrdstore

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// start is on the boundary of every row that the tests use. A new file begins a
// second before its first sample, so the row of that poll is unknown.
const start = 1_700_000_400

func at(poll int) int64 { return start + 15*int64(poll) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func layoutOf(kind rrd.SourceType, rows int64, names ...string) *Layout {
	l := &Layout{Step: 15, Heartbeat: 120}
	for _, steps := range []int64{1, 4, 40} {
		l.Archives = append(l.Archives, rrd.Archive{XFF: 0.5, Steps: steps, Rows: rows})
	}
	for _, name := range append([]string{"sum"}, names...) {
		l.Sources = append(l.Sources, Source{name, kind})
	}
	return l
}

var gauge = layoutOf(rrd.Gauge, 100)

// fixture is a store whose loops do not run, so a test decides when it writes.
type fixture struct {
	*Store
	t testing.TB
}

func openFixture(t testing.TB, root string, options Options, wrap func(disk) disk) fixture {
	t.Helper()
	if wrap == nil {
		wrap = func(d disk) disk { return hastyDisk{d} }
	}
	s, err := open(root, options, wrap)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return fixture{s, t}
}

func newFixture(t testing.TB) fixture { return openFixture(t, t.TempDir(), Options{}, nil) }

// hastyDisk skips syncs, which on a busy machine wait for everyone's writes.
type hastyDisk struct{ disk }

func (hastyDisk) sync(descriptor) error { return nil }
func (hastyDisk) syncTree() error       { return nil }

// die ends the store as kill -9 would.
func (f fixture) die() {
	f.journal.refuseCommits()
	f.release()
}

func (f fixture) reopen() fixture { return openFixture(f.t, f.tree.root, f.options, nil) }

func (f fixture) commit(name string, layout *Layout, t int64, text string) error {
	batch := f.NewBatch()
	batch.Reset(t)
	batch.Add(f.Dir("c", "h").Series(name, layout), text)
	return f.Commit(batch)
}

// add commits a value at each poll from the first on.
func (f fixture) add(name string, layout *Layout, first int, values string) {
	f.t.Helper()
	for i, text := range strings.Fields(values) {
		must(f.t, f.commit(name, layout, at(first+i), text))
	}
}

func (f fixture) flush() {
	f.t.Helper()
	must(f.t, f.FlushAll(f.t.Context()))
}

func (f fixture) file(name string) string {
	return filepath.Join(f.tree.root, f.Dir("c", "h").Path(name))
}

func polls(first, last int) rrd.Query { return rrd.Query{Start: at(first - 1), End: at(last) - 1} }

// expect checks the rows of the polls from the first on, as the store shows them.
func (f fixture) expect(name string, first int, want string) {
	f.t.Helper()
	f.expectFrom(f.Fetch, f.Dir("c", "h").Path(name), first, want)
}

// expectOnDisk checks them as other programs see them.
func (f fixture) expectOnDisk(name string, first int, want string) {
	f.t.Helper()
	f.expectFrom(rrd.Fetch, f.file(name), first, want)
}

func (f fixture) expectFrom(fetch func(string, rrd.Query, *rrd.Result) error, path string, first int, want string) {
	f.t.Helper()
	var result rrd.Result
	must(f.t, fetch(path, polls(first, first+len(strings.Fields(want))-1), &result))
	if got := fmt.Sprintf("%.12g", result.Column(nil, 0)); got != "["+want+"]" {
		f.t.Errorf("%s holds %s, want [%s]", path, got, want)
	}
}

func (f fixture) stat(name string) float64 {
	for _, stat := range f.Stats() {
		if stat.Name == name {
			return stat.Value
		}
	}
	f.t.Fatalf("no stat %s", name)
	return 0
}

func (f fixture) expectStat(name string, want float64) {
	f.t.Helper()
	if got := f.stat(name); got != want {
		f.t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// expectTrouble wants none if text is empty.
func (f fixture) expectTrouble(text string) {
	f.t.Helper()
	if got := f.Troubles(); !strings.Contains(fmt.Sprint(got), text) || text == "" && len(got) > 0 {
		f.t.Errorf("the troubles are %v, want %q", got, text)
	}
}

// trim makes the store begin a journal file, and remove what it can.
func (f fixture) trim() {
	_ = f.journal.rotate()
	_ = f.FlushAll(f.t.Context())
	_ = f.checkpointer.run()
}

func (f fixture) logs() []string {
	paths, _ := filepath.Glob(filepath.Join(f.options.StateDir, "*"))
	return paths
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	must(t, err)
	return b
}
