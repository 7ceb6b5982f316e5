//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

func historyDir(d disk) string { return filepath.Join(stateDir(d), "history") }

// withHistory opens the history of a gmetad that is not running.
func (r *run) withHistory(d disk, use func(*history.Store)) {
	store, err := history.Open(historyDir(d), history.Options{})
	r.check(err)
	defer func() { r.check(store.Close()) }()
	use(store)
}

func loadHistory(r *run, d disk, p past) {
	r.withHistory(d, func(store *history.Store) {
		var b row.Builder
		for _, start := range p.days() {
			for _, s := range p {
				shape := row.ShapeOf(s.columns)
				for i, end := s.within(start, start+day); i < end; i++ {
					s.addRows(&b, shape, i)
					r.check(store.Load(b.Batches()...))
				}
			}
		}
		r.check(store.Flush())
		r.check(store.Compact(context.Background()))
	})
}

// addRows adds one moment as intake would, with the change of each counter.
func (s stretch) addRows(b *row.Builder, shape *row.Shape, i int) {
	b.Begin(clusterName(0), 1000*s.time(i), s.step)
	for host, name := range s.hosts {
		b.Row(name, shape)
		for column := range s.columns {
			sample := row.Sample{Value: s.value(host, column, i)}
			if s.columns[column].Kind == row.Counter && i > 0 {
				if change := sample.Value.Float() - s.value(host, column, i-1).Float(); change >= 0 {
					sample.Change, sample.Seconds = row.FromFloat(change), s.step
				}
			}
			b.Add(sample)
		}
	}
}

// verifyHistory checks that every host's every sample is stored, with its time and value.
func (r *run) verifyHistory(d disk, f *feed) {
	r.withHistory(d, func(store *history.Store) {
		var checks errgroup.Group
		checks.SetLimit(runtime.NumCPU())
		for cluster := range f.clusters {
			checks.Go(func() error {
				view := store.View()
				defer view.Close()
				return compareSamples(view, f, cluster)
			})
		}
		r.check(checks.Wait())
	})
}

func compareSamples(view *history.View, f *feed, cluster int) error {
	served := f.servedMetrics(cluster)
	var points history.Points
	for host := range f.hosts {
		series := model.Series{Cluster: clusterName(cluster), Host: hostName(host)}
		for _, m := range served {
			series.Metric = m.Name
			if err := view.Samples(series, history.Value, 1000*m.times[0], 1000*m.times[len(m.times)-1], &points); err != nil {
				return err
			}
			for i, t := range m.times {
				if i >= len(points.Times) || points.Times[i] != 1000*t || points.Values[i] != m.value(host, m.index, t) {
					return fmt.Errorf("%v lacks %v at %d: it has %v", series, m.value(host, m.index, t), t, points)
				}
			}
		}
	}
	return nil
}
