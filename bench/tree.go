//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/outbound"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// archives is the rows at 15 s, a minute and ten minutes, which are stock's three steps.
type archives [3]int64

var (
	defaultArchives = archives{5856, 20160, 52704} // 630 kB a file
	dayArchives     = archives{280, 1450, 150}     // 16 kB
	hourArchives    = archives{250, 64, 64}        // 4 kB
)

func (a archives) list() (list []rrd.Archive) {
	for i, steps := range []int64{1, 4, 40} {
		list = append(list, rrd.Archive{Function: rrd.Average, XFF: 0.5, Steps: steps, Rows: a[i]})
	}
	return list
}

func (a archives) setting() string {
	var line strings.Builder
	for _, archive := range a.list() {
		fmt.Fprintf(&line, " %q", archive)
	}
	return "RRAs" + line.String() + "\n"
}

func (a archives) definition(m metric, summary bool) rrd.Definition {
	sources := []rrd.Source{{Name: "sum", Heartbeat: 8 * pollStep}, {Name: "num", Heartbeat: 8 * pollStep}}
	if m.Slope.IsRate() {
		sources[0].Type = rrd.Counter
	}
	if !summary {
		sources = sources[:1]
	}
	return rrd.Definition{Step: pollStep, Sources: sources, Archives: a.list()}
}

// image is a file in memory.
type image []byte

func (i image) WriteAt(b []byte, offset int64) (int, error) { return copy(i[offset:], b), nil }

// plant makes the tree that a gmetad would have left a moment ago. Hosts take
// turns at a limited number of histories, which keeps it quick.
func (r *run) plant(d disk, s shape, a archives) {
	now := time.Now().Unix() - pollStep
	metrics := s.metricsAt(now)
	histories := min(s.hosts, max(1, 5050/s.metrics))
	write := func(images []image, dir ...string) {
		path := filepath.Join(d.path, filepath.Join(dir...))
		r.check(os.MkdirAll(path, 0o755))
		for i, m := range metrics {
			r.check(os.WriteFile(filepath.Join(path, m.Name+".rrd"), images[i], 0o644))
		}
	}
	draw := func(host, summed int) (images []image) {
		for i, m := range metrics {
			images = append(images, r.history(a.definition(m, summed > 0), now, summed, func(t int64) float64 {
				if m.Slope.IsRate() {
					return (m.value(host, i, t) - m.value(host, i, t-pollStep)) / pollStep
				}
				return m.value(host, i, t)
			}))
		}
		return images
	}
	hosts := make([][]image, histories)
	for host := range hosts {
		hosts[host] = draw(host, 0)
	}
	write(draw(0, s.clusters*s.hosts), rrdstore.SummaryDir)
	sums := draw(0, s.hosts)
	for cluster := range s.clusters {
		write(sums, clusterName(cluster), rrdstore.SummaryDir)
		for host := range s.hosts {
			write(hosts[host%histories], clusterName(cluster), hostName(host))
		}
	}
	r.sync(d)
}

// keepUncached drops a tree from the page cache, and again each minute, as on a
// machine whose memory is far smaller than its files.
func (r *run) keepUncached(d disk) {
	paths, err := filepath.Glob(filepath.Join(d.path, "*", "*", "*.rrd"))
	r.check(err)
	drop := func() {
		for _, path := range paths {
			if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOATIME|unix.O_CLOEXEC, 0); err == nil {
				_ = unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED)
				_ = unix.Close(fd)
			}
		}
	}
	drop()
	ctx, stop := context.WithCancel(context.Background())
	r.Cleanup(stop)
	go func() {
		for outbound.Pause(ctx, time.Minute) {
			drop()
		}
	}()
}

// history returns a file whose first two archives are full. With hosts, it is their summary.
func (r *run) history(d rrd.Definition, end int64, hosts int, value func(t int64) float64) image {
	var f rrd.File
	start := end - 60*d.Archives[1].Rows
	r.check(f.Init(d, start))
	contents := make(image, f.Size())
	r.check(f.WriteEmpty(contents))
	amounts := []float64{0, float64(hosts * pollStep)}[:len(d.Sources)]
	for t := start + pollStep; t <= end; t += pollStep {
		amounts[0] = value(t) * float64(max(hosts, 1)*pollStep)
		r.check(f.Advance(t, amounts))
	}
	r.check(f.Save(contents))
	return contents
}

// verifyTree checks every host's file against the rows that all its samples must give.
func (r *run) verifyTree(root string, f *feed, a archives) {
	var want rrd.File
	var text []byte
	for cluster := range f.clusters {
		for _, s := range f.servedMetrics(cluster) {
			definition := a.definition(s.metric, false)
			for host := range f.hosts {
				r.check(want.Init(definition, s.times[0]-1))
				for _, t := range s.times {
					text = s.appendText(text[:0], host, s.index, t)
					r.check(want.Update(t, string(text)))
				}
				r.check(compareRows(filepath.Join(root, clusterName(cluster), hostName(host), s.Name+".rrd"), &want, s.times[0]))
			}
		}
	}
}

// compareRows leaves out the row of the first sample, which earlier history shares.
func compareRows(path string, expected *rrd.File, first int64) error {
	var got, want rrd.Result
	query := rrd.Query{Function: rrd.Average, Start: first + pollStep, End: max(first+pollStep, expected.LastUpdate())}
	if err := errors.Join(rrd.Fetch(path, query, &got), expected.Fetch(query, &want)); err != nil {
		return err
	}
	for i, value := range want.Values {
		if math.IsNaN(value) != math.IsNaN(got.Values[i]) || math.Abs(got.Values[i]-value) > 1e-9*value {
			return fmt.Errorf("%s has %v at %d, but its samples give %v", path, got.Values[i], want.Start+int64(i+1)*want.Step, value)
		}
	}
	return nil
}
