//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/tsdb/chunks"
	"github.com/prometheus/prometheus/tsdb/index"
)

// samplesAChunk is where Prometheus cuts its chunks.
const samplesAChunk = 120

// loadPrometheus writes a block for each day with Prometheus's own encoders, which
// is many times quicker than any way in through the server.
func loadPrometheus(r *run, d disk, p past) {
	for _, start := range p.days() {
		r.writeBlock(d, p, start)
	}
}

// blockSeries is one series of a block, and the stretches that have its samples.
type blockSeries struct {
	labels labels.Labels
	pieces []piece
}

type piece struct {
	*stretch
	host, column int
}

// seriesOn lists the series of a day, in the order of their labels.
func (p past) seriesOn(start int64) []*blockSeries {
	all := map[[2]string]*blockSeries{}
	for i, s := range p {
		if first, end := s.within(start, start+day); first == end {
			continue
		}
		for host, hostName := range s.hosts {
			for column, c := range s.columns {
				key := [2]string{hostName, c.Name}
				if all[key] == nil {
					all[key] = &blockSeries{labels: labels.FromMap(labelsOf(hostName, c.Name))}
				}
				all[key].pieces = append(all[key].pieces, piece{&p[i], host, column})
			}
		}
	}
	return slices.SortedFunc(maps.Values(all), func(x, y *blockSeries) int { return labels.Compare(x.labels, y.labels) })
}

func (r *run) chunksOf(series *blockSeries, start int64) (all []chunks.Meta) {
	var appender chunkenc.Appender
	samples := 0
	for _, p := range series.pieces {
		for i, end := p.within(start, start+day); i < end; i++ {
			value, millis := p.value(p.host, p.column, i), 1000*p.time(i)
			if !value.Known() {
				continue
			}
			if samples++; samples%samplesAChunk == 1 {
				all = append(all, chunks.Meta{Chunk: chunkenc.NewXORChunk(), MinTime: millis})
				var err error
				appender, err = all[len(all)-1].Chunk.Appender()
				r.check(err)
			}
			appender.Append(0, millis, value.Float())
			all[len(all)-1].MaxTime = millis
		}
	}
	return all
}

func (r *run) writeBlock(d disk, p past, start int64) {
	id := fmt.Sprintf("%026d", start) // Digits make a valid ULID.
	dir, all := filepath.Join(d.path, id), p.seriesOn(start)
	chunkWriter, err := chunks.NewWriter(filepath.Join(dir, "chunks"))
	r.check(err)
	indexWriter, err := index.NewWriter(context.Background(), filepath.Join(dir, "index"))
	r.check(err)
	symbols := map[string]bool{}
	for _, series := range all {
		series.labels.Range(func(l labels.Label) { symbols[l.Name], symbols[l.Value] = true, true })
	}
	for _, symbol := range slices.Sorted(maps.Keys(symbols)) {
		r.check(indexWriter.AddSymbol(symbol))
	}
	latest := 1000 * start
	for i, series := range all {
		if written := r.chunksOf(series, start); len(written) > 0 {
			r.check(chunkWriter.WriteChunks(written...))
			r.check(indexWriter.AddSeries(storage.SeriesRef(i), series.labels, written...))
			latest = max(latest, written[len(written)-1].MaxTime)
		}
	}
	r.check(chunkWriter.Close())
	r.check(indexWriter.Close())
	meta := fmt.Sprintf(`{"version":1,"ulid":%q,"minTime":%d,"maxTime":%d,"compaction":{"level":1,"sources":[%[1]q]}}`, id, 1000*start, latest+1)
	r.check(os.WriteFile(filepath.Join(dir, "meta.json"), []byte(meta), 0o600))
}
