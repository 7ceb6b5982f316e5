package gmetad_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/testbed"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The polls at which one gmetad takes over from another. The first follows the long gap.
const firstSwap, secondSwap = 6, 12

// scriptedPoll is poll number n of a cluster with every slope, a host that goes
// down for a while, a metric that pauses, and a gap longer than the heartbeat.
func scriptedPoll(start int64, n int) string {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	var hosts []string
	for h, name := range []string{"Node1.Example", "n2", "n3"} {
		metrics := []string{
			gauge("load one", fmt.Sprintf("%.2f", 50*random.Float64())),
			metricXML("cpu_num", 8, "uint16", "zero"),
			metricXML("os", "Linux", "string", "zero"),
		}
		// Across a start, stock guesses a counter's rate and ours leaves one poll unknown.
		if n < secondSwap {
			metrics = append(metrics, metricXML("packets", 1000*n*n+h, "uint32", "positive"), metricXML("level", 500+random.IntN(100), "int32", "derivative"))
		}
		if h > 0 || n < 2 || n > 4 {
			metrics = append(metrics, gauge("pausing", n))
		}
		silence := 0
		if name == "n3" && n >= 7 && n < 11 {
			silence = 100
		}
		hosts = append(hosts, hostXML(name, silence, metrics...))
	}
	return gmondXML("My Cluster", start+int64(2*n+min(n/firstSwap, 1)*9), hosts...)
}

// play has a gmetad take the polls from first up to last, and then stops it.
func play(t *testing.T, maker testbed.Maker, rrds string, start int64, first, last int) {
	var asked atomic.Int64
	address := testbed.ServeXML(t, func() string {
		if n := first + int(asked.Add(1)) - 1; n < last {
			return scriptedPoll(start, n)
		}
		return ""
	})
	server := testbed.StartGmetad(t, maker, rrds, shortArchives+"case_sensitive_hostnames 0\n"+`data_source "s" 1 `+address)
	testbed.Eventually(t, patience, func() error {
		if first+int(asked.Load()) <= last {
			return fmt.Errorf("it has polled only %d times", asked.Load())
		}
		return nil
	})
	if code := server.Stop(); code != 0 && maker.Name == ours.Name {
		t.Errorf("exit status %d after SIGTERM", code)
	}
}

func TestSamePollsLeaveTheSameFiles(t *testing.T) {
	t.Parallel()
	testbed.Peer(t, "gmetad")
	testbed.Ours(t, "gmetad")
	const polls = 14
	start := time.Now().Unix() - 10
	orders := [][2]testbed.Maker{{stock, stock}, {ours, ours}, {stock, ours}, {ours, stock}}
	trees := make([]string, len(orders))
	// All at once, so that the script's clock stays near the real one.
	done := make(chan struct{})
	for i, order := range orders {
		trees[i] = t.TempDir()
		go func() {
			defer func() { done <- struct{}{} }()
			t.Run(order[0].Name+" then "+order[1].Name, func(t *testing.T) {
				play(t, order[0], trees[i], start, 0, firstSwap)
				play(t, order[1], trees[i], start, firstSwap, secondSwap)
				play(t, order[0], trees[i], start, secondSwap, polls)
			})
		}()
	}
	for range orders {
		<-done
	}

	files := rrdFiles(t, trees[0])
	if len(files) != 25 {
		t.Fatalf("stock left %q", files)
	}
	for i, tree := range trees[1:] {
		if diff := cmp.Diff(files, rrdFiles(t, tree)); diff != "" {
			t.Fatalf("-stock +ours: %s", diff)
		}
		for _, file := range files {
			// The grid's files are timed by gmetad's own clock, and stock's
			// summaries of counters are wrong; both are tested elsewhere.
			isCounter := strings.HasSuffix(file, "packets.rrd") || strings.HasSuffix(file, "level.rrd")
			if strings.HasPrefix(file, "__SummaryInfo__") || isCounter && strings.Contains(file, "__SummaryInfo__") {
				continue
			}
			dump := func(tree string) string {
				return testbed.Run(t, testbed.Peer(t, "rrdtool", "dump", filepath.Join(tree, file)))
			}
			if diff := cmp.Diff(dump(trees[0]), dump(tree)); diff != "" {
				t.Errorf("%s then %s: %s differs from stock's:\n%s", orders[i+1][0].Name, orders[i+1][1].Name, file, diff)
			}
		}
	}
}

func TestCounterSummaryInAFileThatStockBegan(t *testing.T) {
	t.Parallel()
	var joined atomic.Bool
	source := `data_source "s" 1 ` + testbed.ServeXML(t, func() string {
		now := time.Now().Unix()
		hosts := []string{hostXML("n1", 0, metricXML("n", now%1e6*10, "uint32", "positive"))}
		if joined.Load() {
			hosts = append(hosts, hostXML("n2", 0, metricXML("n", 9e8+now%1e6*5, "uint32", "positive")))
		}
		return gmondXML("c", now, hosts...)
	})
	before := testbed.StartGmetad(t, stock, "", shortArchives+source)
	summary := filepath.Join(before.RRDs, "c/__SummaryInfo__/n.rrd")
	awaitRow(t, summary, 10, 0)
	before.Stop()

	testbed.StartGmetad(t, ours, before.RRDs, shortArchives+source)
	awaitRow(t, summary, 10, 1)
	joined.Store(true)
	awaitRow(t, summary, 15, 2)
	if rows := testbed.Run(t, testbed.Peer(t, "rrdtool", "fetch", summary, "MAX", "-s", "-200")); strings.Contains(rows, "e+08") {
		t.Errorf("the host that joined left a spike:\n%s", rows)
	}
}

func TestHistoryUnderStocksGarbledNameCarriesOn(t *testing.T) {
	t.Parallel()
	var value atomic.Int64
	source := `data_source "s" 1 ` + testbed.ServeXML(t, func() string {
		return gmondXML("集群", time.Now().Unix(), hostXML("n1", 0, gauge("température", value.Load())))
	})
	before := testbed.StartGmetad(t, stock, "", shortArchives+source)
	awaitAnswer(t, before.Query, "/?filter=summary\n", `(?s)(<METRICS .*){2}`)
	before.Stop()
	files := slices.DeleteFunc(rrdFiles(t, before.RRDs), func(file string) bool { return strings.Contains(file, "__SummaryInfo__") })
	if len(files) != 1 || !strings.HasSuffix(files[0], "tempÃ©rature.rrd") {
		t.Fatalf("stock left %q", files)
	}
	value.Store(7)
	testbed.StartGmetad(t, ours, before.RRDs, shortArchives+source)
	awaitRow(t, filepath.Join(before.RRDs, files[0]), 7)
}

func TestNoNameLeavesTheTreeOrHarmsItsNeighbours(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	rrds := filepath.Join(parent, "a/b/rrds")
	if err := os.MkdirAll(rrds, 0o755); err != nil {
		t.Fatal(err)
	}
	names := []string{"..", ".", "../../up", "/abs", "wrqm/s", "__SummaryInfo__", ".ganglion", strings.Repeat("long", 100)}
	var hosts, metrics []string
	for _, name := range names {
		metrics = append(metrics, gauge(name, 1))
	}
	metrics = append(metrics, gauge("huge", strings.Repeat("9", 150)), gauge("last", 5))
	for _, name := range append(names, "plain") {
		hosts = append(hosts, hostXML(name, 0, metrics...))
	}
	server := testbed.StartGmetad(t, ours, rrds, shortArchives+steadySource(t, "..", hosts...)+steadySource(t, "c", hosts...))
	awaitRow(t, filepath.Join(rrds, "c/plain/last.rrd"), 5)
	awaitRow(t, filepath.Join(rrds, "c/__SummaryInfo__/last.rrd"), 45, 9)
	server.Stop()

	// Two clusters of nine hosts and a summary, and the grid's summary.
	if inside, all := len(rrdFiles(t, rrds)), len(rrdFiles(t, parent)); inside != 21*len(metrics) || all != inside {
		t.Errorf("%d files in the tree and %d outside, want %d and none", inside, all-inside, 21*len(metrics))
	}
	_ = filepath.Walk(rrds, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode()&0o002 != 0 {
			t.Errorf("%s is world-writable", path)
		}
		return err
	})
}
