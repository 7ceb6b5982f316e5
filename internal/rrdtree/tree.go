// Package rrdtree lays the grid's series out in Ganglia's RRD tree, and reads
// them back:
//
//	CLUSTER/HOST/METRIC.rrd
//	CLUSTER/__SummaryInfo__/METRIC.rrd
//	__SummaryInfo__/METRIC.rrd
package rrdtree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// A long list of series is read by several goroutines, which uses more processors
// and, where files have left the cache, more of the disk.
const (
	seriesPerReader = 64
	maxReaders      = 8
)

const extension = ".rrd"

// Tree is a model.History over a store. It is safe for concurrent use.
type Tree struct {
	Store          *rrdstore.Store
	LowercaseHosts bool
}

// Locate returns a series' directory, and its name there.
func (t *Tree) Locate(series model.Series) (dir *rrdstore.Dir, name string) {
	elements := t.dirElements(series)
	return t.Store.Dir(elements...), t.spelling(elements, series.Metric, extension)
}

func (t *Tree) dirElements(series model.Series) []string {
	elements := t.elements(series.Cluster, series.Host)
	if series.IsSummary() {
		elements = append(elements, rrdstore.SummaryDir)
	}
	return elements
}

func (t *Tree) elements(cluster, host string) []string {
	elements := make([]string, 0, 3)
	for _, name := range []string{cluster, t.folded(host)} {
		if name != "" {
			elements = append(elements, rrdstore.Escape(t.spelling(elements, name, "")))
		}
	}
	return elements
}

// spelling finds history that stock began under a garbled name. Stock gmond
// sends UTF-8 labelled as ISO-8859-1, so stock gmetad files "é" under "Ã©".
func (t *Tree) spelling(parents []string, name, extension string) string {
	if utf8.RuneCountInString(name) == len(name) {
		return name
	}
	garbled := gxml.Latin1([]byte(name))
	if t.exists(filepath.Join(filepath.Join(parents...), rrdstore.Escape(garbled)+extension)) {
		return garbled
	}
	return name
}

func (t *Tree) exists(path string) bool {
	_, err := os.Lstat(filepath.Join(t.Store.Root(), path))
	return err == nil
}

func (t *Tree) folded(host string) string {
	if t.LowercaseHosts {
		return lowerASCII(host)
	}
	return host
}

// lowerASCII is C's tolower, which decides stock's directory names.
func lowerASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// Fetch reads each series' averages, including samples not yet written.
func (t *Tree) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	query := rrd.Query{Function: rrd.Average, Start: window.Start, End: window.End, Resolution: window.Step, Trim: true}
	var taken atomic.Int64
	var visiting sync.Mutex
	var unreadable model.UnreadableError
	read := func() {
		var result rrd.Result
		var values, counts []float64
		for i := int(taken.Add(1) - 1); i < len(series) && ctx.Err() == nil; i = int(taken.Add(1) - 1) {
			dir, name := t.Locate(series[i])
			if err := dir.Peek(name, func(f *rrd.File) error { return f.Fetch(query, &result) }); errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				visiting.Lock()
				unreadable.Indexes, unreadable.Cause = append(unreadable.Indexes, i), cmp.Or(unreadable.Cause, err)
				visiting.Unlock()
				continue
			}
			rows := model.Rows{Start: result.Start, Step: result.Step, Values: result.Values}
			if len(result.Names) > 1 {
				values, counts = result.Column(values[:0], 0), result.Column(counts[:0], 1)
				rows.Values, rows.Counts = values, counts
			}
			visiting.Lock()
			visit(i, rows)
			visiting.Unlock()
		}
	}
	var helpers sync.WaitGroup
	for range min(len(series)/seriesPerReader, maxReaders-1) {
		helpers.Go(read)
	}
	read()
	helpers.Wait()
	if ctx.Err() == nil && unreadable.Cause != nil {
		return &unreadable
	}
	return ctx.Err()
}

// HoldsRates reports whether a series' file was made for a counter. Found is false if it cannot be read.
func (t *Tree) HoldsRates(series model.Series) (rates, found bool) {
	dir, name := t.Locate(series)
	err := dir.Peek(name, func(f *rrd.File) error {
		rates = f.Sources[0].Type != rrd.Gauge
		return nil
	})
	return rates, err == nil
}

// Stored lists the clusters, a cluster's hosts, or a host's metrics.
func (t *Tree) Stored(_ context.Context, cluster, host string) ([]string, error) {
	dirs, series, err := t.Store.Dir(t.elements(cluster, host)...).List()
	if host != "" {
		return series, err
	}
	return dirs, err
}
