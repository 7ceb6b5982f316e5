package rrdcached

import (
	"bufio"
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const (
	start = 1_700_000_010
	file  = `my cluster/h\1/load.rrd`
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func layout(kind rrd.SourceType, names ...string) *rrdstore.Layout {
	l := &rrdstore.Layout{Step: 15, Heartbeat: 120, Archives: []rrd.Archive{{XFF: 0.5, Steps: 1, Rows: 1000}, {XFF: 0.5, Steps: 4, Rows: 1000}}}
	for _, name := range names {
		l.Sources = append(l.Sources, rrdstore.Source{Name: name, Type: kind})
	}
	return l
}

func openStore(t testing.TB, root string, options rrdstore.Options) *rrdstore.Store {
	store, err := rrdstore.Open(root, options)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// commit adds polls from to to-1: a gauge, a counter, one that resets, and a sum in an old COUNTER file.
func commit(t testing.TB, store *rrdstore.Store, from, to int) {
	dir, batch := store.Dir("my cluster", `h\1`), store.NewBatch()
	for i := from; i < to; i++ {
		batch.Reset(start + 15*int64(i))
		batch.Add(dir.Series("load", layout(rrd.Gauge, "sum")), strconv.Itoa(i)+".5")
		batch.Add(dir.Series("total", layout(rrd.Counter, "sum")), strconv.Itoa(30*i))
		batch.Add(dir.Series("resets", layout(rrd.Counter, "sum")), strconv.Itoa(30*(i%20)))
		batch.AddSum(dir.Series("old", layout(rrd.Counter, "sum", "num")), "2.5", 3)
		must(t, store.Commit(batch))
	}
}

func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "s") // t.TempDir can be too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func serve(t *testing.T, store *rrdstore.Store) string {
	socket := socketPath(t)
	listener, err := net.Listen("unix", socket)
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { Serve(t.Context(), listener, store, func() {}, slog.New(slog.DiscardHandler)) })
	t.Cleanup(serving.Wait)
	return socket
}

func startDaemon(t *testing.T, network, address string) *testbed.Process {
	daemon := testbed.Start(t, testbed.Peer(t, "rrdcached", "-g", "-F", "-l", address, "-w", "3600", "-p", filepath.Join(t.TempDir(), "pid")))
	testbed.Eventually(t, 30*time.Second, func() error {
		conn, err := net.Dial(network, address)
		if err == nil {
			_ = conn.Close()
		}
		return err
	})
	return daemon
}

func TestRRDToolSeesPendingSamples(t *testing.T) {
	root := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(t.TempDir(), root))
	store := openStore(t, root, rrdstore.Options{})
	ours, theirs := serve(t, store), socketPath(t)
	startDaemon(t, "unix", theirs)
	commit(t, store, 0, 5)
	must(t, store.FlushAll(t.Context()))

	path := filepath.Join(root, file)
	span := []string{"-s", strconv.Itoa(start), "-e", strconv.Itoa(start + 900)}
	def := "DEF:a=" + path + ":sum:AVERAGE"
	for i, args := range [][]string{
		slices.Concat([]string{"fetch", path, "AVERAGE"}, span),
		{"fetch", path, "AVERAGE", "-s", strconv.Itoa(start - 20000), "-e", strconv.Itoa(start + 900)},
		slices.Concat([]string{"xport", def, "XPORT:a"}, span),
		slices.Concat([]string{"graph", os.DevNull, def, "VDEF:b=a,MAXIMUM", "PRINT:b:%lf"}, span),
		{"info", path}, {"last", path}, {"first", path}, {"lastupdate", path}, {"dump", path},
	} {
		run := func(socket string) string {
			return testbed.Run(t, testbed.Peer(t, "rrdtool", slices.Concat(args, []string{"--daemon", "unix:" + socket})...))
		}
		before := run(theirs)
		commit(t, store, 5+5*i, 10+5*i)
		got := run(ours)
		must(t, store.FlushAll(t.Context()))
		if want := run(theirs); got != want || got == before {
			t.Errorf("rrdtool %s gives\n%s\nand through rrdcached, once written,\n%s", args[0], got, want)
		}
	}
}

func TestRequests(t *testing.T) {
	parent := t.TempDir()
	outside := filepath.Join(parent, "outside.rrd")
	must(t, rrd.Create(outside, rrd.Definition{Step: 1, Sources: []rrd.Source{{Name: "x", Heartbeat: 1}}, Archives: []rrd.Archive{{Steps: 1, Rows: 1}}}, start))
	root := filepath.Join(parent, "rrds")
	store := openStore(t, root, rrdstore.Options{})
	commit(t, store, 0, 3)
	conn, err := net.Dial("unix", serve(t, store))
	must(t, err)
	defer conn.Close()
	client := &Client{conn: conn, replies: bufio.NewScanner(conn)}
	name := escapeField(file)
	for _, c := range []struct{ request, want string }{
		{"ping\r", "[] <nil>"},
		{"FETCH " + name + " AVERAGE 1700000010 1700000020 sum", "1700000025: 1.50000000000000000e+00] <nil>"},
		{"FETCH " + name + " AVERAGE 1700000010 1700000020 x", "no data source x"},
		{"FETCH " + name + " AVERAGE 1 1700000020", "too many"},
		{"FETCH " + name + " AVERAGE yesterday", "not a time"},
		{"FETCH " + name, "needs a function"},
		{"FIRST " + name + " 2", "from 0 to 1"},
		{"FLUSH", "needs a file"},
		{"FLUSH " + name, "[] <nil>"},
		{"FLUSH none.rrd", "no such file"},
		{"INFO ../outside.rrd", "not an .rrd file under"},
		{"INFO " + outside, "not an .rrd file under"},
		{"INFO " + root + "/../outside.rrd", "not an .rrd file under"},
		{"UPDATE " + name + " 1800000000:1", "only reads"},
		{"FLUSHALL", "[] <nil>"},
		{strings.Repeat("x", maxLine), "must be under"},
	} {
		if got := fmt.Sprintln(client.ask([]byte(c.request + "\n"))); !strings.Contains(got, c.want) {
			t.Errorf("%.60s: got %s, want %s", c.request, got, c.want)
		}
	}
	if _, err := os.Stat(filepath.Join(root, file)); err != nil {
		t.Errorf("FLUSH left no file: %v", err)
	}
}

func FuzzRequest(f *testing.F) {
	store := openStore(f, f.TempDir(), rrdstore.Options{})
	commit(f, store, 0, 3)
	s := &server{store: store}
	for _, command := range []string{"FETCH %s AVERAGE 1700000000 1700000100 sum", "INFO %s", "FIRST %s 1", "FLUSH %s", "STATS %s"} {
		f.Add(fmt.Sprintf(command, escapeField(file)))
	}
	f.Fuzz(func(t *testing.T, line string) {
		fields := splitFields(line)
		if len(fields) == 0 || strings.Contains(line, "\n") {
			return
		}
		var reply bytes.Buffer
		out := bufio.NewWriter(&reply)
		err := s.answer(out, fields[0], fields[1:])
		must(t, out.Flush())
		status, _, _ := strings.Cut(reply.String(), " ")
		if count, _ := strconv.Atoi(status); err == nil && count+1 != strings.Count(reply.String(), "\n") || err != nil && reply.Len() > 0 {
			t.Fatalf("error %v with reply %q", err, reply.String())
		}
	})
}

func TestUpdatesThroughRRDCached(t *testing.T) {
	address := testbed.Loopback(testbed.FreePort(t))
	client := NewClient(address)
	defer client.Close()
	root, plainRoot := t.TempDir(), t.TempDir()
	store, plain := openStore(t, root, rrdstore.Options{Forwarder: client}), openStore(t, plainRoot, rrdstore.Options{})
	names := []string{"load", "total", "resets", "old"}
	step := func(from, to int) error {
		commit(t, store, from, to)
		commit(t, plain, from, to)
		return store.FlushAll(t.Context())
	}
	current := func(when string) {
		t.Helper()
		for _, name := range names {
			var got, want rrd.Result
			query := rrd.Query{Start: start, End: start + 15*800}
			must(t, store.Dir("my cluster", `h\1`).Fetch(name, query, &got))
			must(t, plain.Dir("my cluster", `h\1`).Fetch(name, query, &want))
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%s, %s is\n%v\nwant\n%v", when, name, got, want)
			}
		}
	}

	daemon := startDaemon(t, "tcp", address)
	must(t, step(0, 600)) // more than one line holds
	for _, name := range names[:2] {
		var onDisk rrd.Result
		must(t, rrd.Fetch(filepath.Join(root, filepath.Dir(file), name+".rrd"), rrd.Query{Start: start, End: start}, &onDisk))
		if fmt.Sprint(onDisk.Values) != "[NaN]" {
			t.Errorf("%s holds %v, which should be in rrdcached's memory only", name, onDisk.Values)
		}
	}
	current("while rrdcached holds them")

	daemon.Stop()
	if step(600, 610) == nil || !strings.Contains(fmt.Sprint(store.Troubles()), "rrdcached at "+address) {
		t.Errorf("rrdcached is down, but the troubles are %v", store.Troubles())
	}
	current("while it is down")
	must(t, store.Close())

	store = openStore(t, root, rrdstore.Options{Forwarder: client})
	daemon = startDaemon(t, "tcp", address)
	must(t, step(610, 620))
	must(t, step(620, 625)) // begins with a reset that only memory can show
	current("after both restart")
	must(t, store.Close())
	must(t, plain.Close())
	daemon.Stop()
	for _, name := range names {
		dump := func(root string) string {
			return testbed.Run(t, testbed.Peer(t, "rrdtool", "dump", filepath.Join(root, filepath.Dir(file), name+".rrd")))
		}
		if dump(root) != dump(plainRoot) {
			t.Errorf("%s differs from the file that the store writes itself", name)
		}
	}
}

func TestRefusedUpdateCostsOnlyItself(t *testing.T) {
	socket, root := socketPath(t), t.TempDir()
	startDaemon(t, "unix", socket)
	store := openStore(t, root, rrdstore.Options{})
	commit(t, store, 0, 1)
	must(t, store.Close())
	client := NewClient("unix:" + socket)
	defer client.Close()
	updates := []rrdstore.Update{
		{Path: filepath.Join(root, "none.rrd"), Readings: []string{"1700000100:1"}},
		{Path: filepath.Join(root, file), Readings: []string{"1700000100:1"}},
	}
	if client.Update(updates); updates[0].Err == nil || updates[1].Err != nil {
		t.Errorf("got %v", updates)
	}
}
