package rrdtree

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const step = 15

// site is a history and a tree, with polls of cluster "c" that begin two days ago.
type site struct {
	*Follower
	t        testing.TB
	root     string
	history  *history.Store
	settings Settings
	start    int64
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t testing.TB, options history.Options) *site {
	s := &site{t: t, root: t.TempDir(), start: time.Now().Unix()/86400*86400 - 2*86400 + 3600}
	s.settings = Settings{Allowance: 500, Archives: func(int64) []rrd.Archive {
		return []rrd.Archive{{XFF: 0.5, Steps: 1, Rows: 2000}, {XFF: 0.5, Steps: 40, Rows: 2000}}
	}}
	var err error
	s.history, err = history.Open(filepath.Join(s.root, ".ganglion", "history"), options)
	must(t, err)
	t.Cleanup(func() {
		s.stopFollowing()
		must(t, s.history.Close())
	})
	return s
}

func (s *site) follow() *site {
	var err error
	options := rrdstore.Options{StateDir: filepath.Join(s.root, ".ganglion"), Log: slog.New(slog.DiscardHandler)}
	s.Follower, err = Follow(Options{Root: s.root, Store: options, History: s.history}, s.settings)
	must(s.t, err)
	return s
}

func (s *site) stopFollowing() {
	if s.Follower != nil {
		must(s.t, s.Close())
		s.Follower = nil
	}
}

func (s *site) turnOff() {
	s.stopFollowing()
	Unfollow(s.history)
}

// awaitCheck waits until every series in history has been checked, and writes everything.
func (s *site) awaitCheck() {
	testbed.Eventually(s.t, time.Minute, func() error {
		_ = s.Settle(s.t.Context())
		if _, err := os.Stat(s.arrears.path); err == nil || s.stat("rrd_files_behind") != 0 {
			return errors.New("some files are behind")
		}
		return nil
	})
}

func (s *site) at(poll int) int64 { return s.start + step*int64(poll) }

// poll appends a host's row. Each sample is written as name=value, where a mark before the name
// gives its kind: + a counter that has risen by 30, ? a guess. The samples of host "" are sums of 2.
func (s *site) poll(poll int, host string, samples ...string) {
	var builder row.Builder
	var columns []row.Column
	var values []row.Sample
	for _, text := range samples {
		split := strings.LastIndexByte(text, '=')
		name, sample := text[:split], row.Sample{Value: row.Parse(text[split+1:]), Change: row.Plain(30, 0), Seconds: step, Hosts: 2}
		kind := map[byte]row.Kind{'+': row.Counter, '?': row.Guess}[name[0]]
		if host == "" {
			kind = row.Sum
		}
		columns, values = append(columns, row.Column{Name: strings.TrimLeft(name, "+?"), Kind: kind}), append(values, sample)
	}
	builder.Begin("c", s.at(poll)*1000, step)
	builder.Row(host, row.ShapeOf(columns))
	for _, sample := range values {
		builder.Add(sample)
	}
	s.history.Append(builder.Batches()...)
}

// files lists the RRD files, once all is written.
func (s *site) files() string {
	must(s.t, s.Settle(s.t.Context()))
	paths, _ := fs.Glob(os.DirFS(s.root), "c/*/*.rrd")
	return strings.NewReplacer("c/", "", ".rrd", "", rrdstore.SummaryDir, "sum").Replace(strings.Join(paths, " "))
}

func (s *site) expectFiles(want string) {
	s.t.Helper()
	if got := s.files(); got != want {
		s.t.Errorf("the files are %q, want %q", got, want)
	}
}

func rrdtool(t testing.TB, args ...any) string {
	t.Helper()
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	return testbed.Run(t, testbed.Peer(t, "rrdtool", words...))
}

// fetched returns the rows after one time and up to another as rrdtool reads them, by time.
func fetched(t testing.TB, path string, resolution, from, to int64) (times []int64, rows [][]float64) {
	t.Helper()
	for line := range strings.Lines(rrdtool(t, "fetch", path, "AVERAGE", "-r", resolution, "-s", from, "-e", to-1)) {
		if at, values, found := strings.Cut(line, ": "); found {
			end, _ := strconv.ParseInt(at, 10, 64)
			times, rows = append(times, end), append(rows, nil)
			for text := range strings.FieldsSeq(strings.ReplaceAll(values, "-nan", "nan")) {
				value, _ := strconv.ParseFloat(text, 64)
				rows[len(rows)-1] = append(rows[len(rows)-1], value)
			}
		}
	}
	return times, rows
}

// expectRows checks a file's rows from a poll on, with a colon between a sum and its hosts.
func (s *site) expectRows(path string, first int, want string) {
	s.t.Helper()
	must(s.t, s.Settle(s.t.Context()))
	_, rows := fetched(s.t, filepath.Join(s.root, "c", path+".rrd"), step, s.at(first-1), s.at(first-1+len(strings.Fields(want))))
	if got := strings.NewReplacer("] [", " ", " ", ":", "[", "", "]", "").Replace(fmt.Sprint(rows)); got != want {
		s.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}
