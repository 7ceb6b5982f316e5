//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/testbed"
)

var (
	ourMaker, stockMaker = testbed.Ganglion(), testbed.Stock()

	ourGmetad          = keeper{ours, startOurGmetad}
	ourCachedGmetad    = keeper{ours, startOurCachedGmetad}
	stockGmetad        = keeper{stock, startStockGmetad}
	stockWithRRDCached = keeper{"stock with rrdcached", startStockWithRRDCached}
)

func startGmetad(r *run, maker testbed.Maker, l load, f *feed, d disk, settings string) (*testbed.Gmetad, keeping) {
	if l.existing {
		r.plant(d, l.shape, l.archives)
	}
	g := testbed.StartGmetad(r, maker, d.path, f.serveXML(r, pollStep)+l.archives.setting()+settings)
	return g, keeping{processes: []*testbed.Process{g.Process}, verify: func() { r.verifyTree(d.path, f, l.archives) }}
}

func startStockGmetad(r *run, l load, f *feed, d disk) keeping {
	_, k := startGmetad(r, stockMaker, l, f, d, "")
	return k
}

// startStockWithRRDCached gives rrdcached a journal and the same delay as ours.
// It writes no RRD file until it is stopped, which flatters its steady state.
func startStockWithRRDCached(r *run, l load, f *feed, d disk) keeping {
	address := testbed.Loopback(testbed.FreePort(r))
	cache := testbed.Start(r, testbed.Peer(r, "rrdcached", "-g", "-F", "-w", "600", "-l", address,
		"-j", d.path, "-p", filepath.Join(r.TempDir(), "pid")))
	cache.AwaitPort(r, address)
	_, k := startGmetad(r, stockMaker, l, f, d, "rrdcached_address "+address)
	k.processes = append(k.processes, cache)
	return k
}

func startOurGmetad(r *run, l load, f *feed, d disk) keeping {
	g, k := startGmetad(r, ourMaker, l, f, d, "")
	state, crashed := filepath.Join(d.path, ".ganglion"), r.TempDir()
	if !l.existing {
		var watching sync.WaitGroup
		r.Cleanup(watching.Wait)
		watching.Go(func() { r.watchCreation(g, l.series()) })
	}
	k.beforeStop = func() {
		r.noteMissedPolls(g)
		r.copyLogs(state, crashed)
	}
	k.afterwards = func() {
		r.copyLogs(crashed, state)
		r.note("Start-up on the logs that a crash would have left", ours, seconds, r.restart(g, func() bool {
			_, err := testbed.Ask(g.Query, "/?filter=summary\n")
			return err == nil
		}))
		r.note("Samples replayed then", ours, count, r.stat(g, "samples_replayed"))
	}
	return k
}

// startOurCachedGmetad has the tree read at every step. On a machine that drops
// idle pages, it shows what one with memory to spare would do by itself.
func startOurCachedGmetad(r *run, l load, f *feed, d disk) keeping {
	k := startOurGmetad(r, l, f, d)
	paths, err := filepath.Glob(filepath.Join(d.path, "*", "*", "*.rrd"))
	r.check(err)
	go func() {
		for page := make([]byte, 4096); ; {
			for _, path := range paths {
				if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOATIME|unix.O_CLOEXEC, 0); err == nil {
					_, _ = unix.Read(fd, page)
					_ = unix.Close(fd)
				}
			}
			select {
			case <-f.done:
				return
			case <-time.After(pollStep * time.Second):
			}
		}
	}()
	return k
}

// copyLogs keeps the logs as a crash would leave them, or puts them back.
func (r *run) copyLogs(from, to string) {
	entries, err := os.ReadDir(from)
	r.check(err)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "journal-") || strings.HasPrefix(name, "redo-") {
			testbed.Run(r, testbed.Tool(r, "cp", filepath.Join(from, name), to))
		}
	}
}

// restart starts a gmetad that has ended, and returns the seconds until it is ready.
func (r *run) restart(g *testbed.Gmetad, ready func() bool) float64 {
	took := make(chan float64, 1)
	go func() {
		began := time.Now()
		for !ready() && !r.Failed() {
			time.Sleep(time.Millisecond + time.Since(began)/50)
		}
		took <- time.Since(began).Seconds()
	}()
	g.Restart(r)
	select {
	case seconds := <-took:
		return seconds
	case <-time.After(2 * time.Minute):
		r.Fatal("gmetad did not get ready")
		return 0
	}
}

// watchCreation asks for a graph every two seconds, until there are so many files.
func (r *run) watchCreation(g *testbed.Gmetad, files int) {
	slowest := 0.0
	for !r.Failed() && r.stat(g, "rrd_files_created") < float64(files) {
		time.Sleep(2 * time.Second)
		slowest = max(slowest, elapsed(func() { r.get(apiURL(g, "graph?g=cpu_report&c="+clusterName(0))) }))
	}
	r.note("Slowest graph while files are created", ours, seconds, slowest)
}

func (r *run) noteMissedPolls(g *testbed.Gmetad) {
	const name = "Polls missed or failed"
	r.note(name, ours, count, r.stat(g, "polls_missed")+r.stat(g, "polls_failed"))
	r.row(name).wantAtMost(0)
}

func (r *run) stat(g *testbed.Gmetad, name string) float64 {
	var status struct {
		Stats []struct {
			Name  string
			Value float64
		}
	}
	r.getJSON(apiURL(g, "status"), &status)
	for _, stat := range status.Stats {
		if stat.Name == name {
			return stat.Value
		}
	}
	r.Fatalf("gmetad reports no %s", name)
	return 0
}
