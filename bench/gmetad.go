//go:build linux

package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/testbed"
)

const (
	withoutRRDs = "; write_rrds off"

	missedPolls = "Polls missed or failed"
	cleanStart  = "Start-up after that"
	crashStart  = "Start-up on what a crash would have left"
)

var (
	ourMaker, stockMaker = testbed.Ganglion(), testbed.Stock()

	ourGmetad            = keeper{ours, "", startOurGmetad}
	ourGmetadWithoutRRDs = keeper{ours, withoutRRDs, startOurGmetadWithoutRRDs}
	stockGmetad          = keeper{stock, "", startStockGmetad}
	stockWithRRDCached   = keeper{"stock with rrdcached", "", startStockWithRRDCached}
)

// stateDir is where our gmetad keeps its own files by default.
func stateDir(d disk) string { return filepath.Join(d.path, ".ganglion") }

func startGmetad(r *run, maker testbed.Maker, l load, f *feed, d disk, settings string) (*testbed.Gmetad, keeping) {
	if !l.newTree {
		r.plant(d, l.shape, l.archives)
	}
	if !l.newTree && maker.Name == ours { // Stock reads every file at every poll, which keeps it cached.
		r.keepUncached(d)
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
	g, withTree := startGmetad(r, ourMaker, l, f, d, "")
	if l.newTree {
		var watching sync.WaitGroup
		r.Cleanup(watching.Wait)
		watching.Go(func() { r.watchCreation(g, l.series()) })
	}
	k := r.keepingHistory(g, f, d, "")
	verifyHistory := k.verify
	k.verify = func() {
		withTree.verify()
		verifyHistory()
	}
	return k
}

func startOurGmetadWithoutRRDs(r *run, _ load, f *feed, d disk) keeping {
	return r.keepingHistory(testbed.StartGmetad(r, ourMaker, d.path, f.serveXML(r, pollStep)+"write_rrds off"), f, d, withoutRRDs)
}

// keepingHistory is what is asked of our gmetad, with or without RRD files.
func (r *run) keepingHistory(g *testbed.Gmetad, f *feed, d disk, variant string) keeping {
	crashed := filepath.Join(r.TempDir(), "state")
	timeStart := func(name string) {
		r.note(name+variant, ours, seconds, r.restart(g, func() bool {
			_, err := testbed.Ask(g.Query, "/?filter=summary\n")
			return err == nil
		}))
		g.Kill()
	}
	return keeping{
		processes: []*testbed.Process{g.Process},
		beforeStop: func() {
			r.note(missedPolls+variant, ours, count, max(r.stat(g, "polls_missed")+r.stat(g, "polls_failed"), f.missedPolls()))
			r.row(missedPolls + variant).wantAtMost(0)
			r.check(g.Cmd.Process.Signal(syscall.SIGSTOP))
			testbed.Run(r, testbed.Tool(r, "cp", "-a", stateDir(d), crashed))
			r.check(g.Cmd.Process.Signal(syscall.SIGCONT))
		},
		pack: func() {
			r.check(control.Send(context.Background(), stateDir(d), "pack", struct{}{}, io.Discard, io.Discard))
		},
		verify: func() {
			timeStart(cleanStart) // before the check opens the history, and perhaps packs it
			r.verifyHistory(d, f)
		},
		afterwards: func() {
			r.check(os.RemoveAll(stateDir(d)))
			testbed.Run(r, testbed.Tool(r, "mv", crashed, stateDir(d)))
			timeStart(crashStart)
		},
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
