package rule

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/internal/export"
)

const (
	previewSeconds = 7 * 24 * 60 * 60
	maxFirings     = 500
	// A preview takes longer steps than the rule would, so as to read at most previewPoints.
	previewPoints = 4_000_000
	queryPoints   = 250_000
	querySteps    = 10_000
)

// Preview is when a threshold would have fired.
type Preview struct {
	Expr  string `json:"expr"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
	Step  int64  `json:"step"`
	// First is the first time that has a value, or 0. Nothing is known of what came before.
	First   int64    `json:"first"`
	Total   int      `json:"total"`
	Hosts   int      `json:"hosts"`   // for which it fired
	Firings []Firing `json:"firings"` // the latest, oldest first
}

// Firing is one time that it would have.
type Firing struct {
	Cluster string  `json:"cluster"`
	Host    string  `json:"host"`
	Start   int64   `json:"start"`
	Fired   int64   `json:"fired"`
	End     int64   `json:"end"`  // the preview's, if it had not ended
	Peak    float64 `json:"peak"` // the value furthest past the threshold
}

// Preview replays the week before now. hosts is about how many the threshold watches.
func (t Threshold) Preview(ctx context.Context, querier Querier, now int64, hosts int, foldHostCase bool) (Preview, error) {
	series := int64(max(hosts, 1))
	step := ThresholdInterval * (1 + series*previewSeconds/ThresholdInterval/previewPoints)
	p := Preview{Expr: t.Expr(foldHostCase), Start: now - previewSeconds/step*step, End: now, Step: step, Firings: []Firing{}}
	run := replay{threshold: t, preview: &p, open: map[string]*Firing{}, fired: map[[2]string]bool{}}
	span := step * min(max(queryPoints/series, 1), querySteps)
	for from := p.Start; from <= now; from += span {
		matrix, err := querier.Range(ctx, t.Selector(foldHostCase), time.Unix(from, 0), time.Unix(min(from+span-step, now), 0), time.Duration(step)*time.Second)
		if err != nil {
			return Preview{}, err
		}
		for _, s := range matrix {
			run.follow(s)
		}
	}
	for _, f := range run.open {
		run.end(f, now)
	}
	run.keepLatest()
	p.Hosts = len(run.fired)
	return p, nil
}

type replay struct {
	threshold Threshold
	preview   *Preview
	open      map[string]*Firing // by series
	fired     map[[2]string]bool // by cluster and host
}

// follow goes through one series' values. As with a live rule, a gap ends nothing.
func (r replay) follow(s promql.Series) {
	key := s.Metric.String()
	f := r.open[key]
	for _, point := range s.Floats {
		at := point.T / 1000
		r.preview.First = min(cmp.Or(r.preview.First, at), at)
		if !r.threshold.Beyond(point.F) {
			if f != nil {
				r.end(f, at)
			}
			f = nil
			continue
		}
		if f == nil {
			f = &Firing{Cluster: s.Metric.Get(export.ClusterLabel), Host: s.Metric.Get(export.HostNameLabel), Start: at, Peak: point.F}
		}
		if (Threshold{Op: r.threshold.Op, Value: f.Peak}).Beyond(point.F) {
			f.Peak = point.F
		}
		if f.Fired == 0 && at-f.Start >= r.threshold.For {
			f.Fired = at
		}
	}
	if r.open[key] = f; f == nil {
		delete(r.open, key)
	}
}

func (r replay) end(f *Firing, at int64) {
	if f.Fired == 0 {
		return
	}
	f.End, r.fired[[2]string{f.Cluster, f.Host}] = at, true
	r.preview.Total++
	if r.preview.Firings = append(r.preview.Firings, *f); len(r.preview.Firings) >= 4*maxFirings {
		r.keepLatest()
	}
}

func (r replay) keepLatest() {
	firings := r.preview.Firings
	slices.SortFunc(firings, func(a, b Firing) int {
		return cmp.Or(cmp.Compare(a.Fired, b.Fired), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Host, b.Host))
	})
	r.preview.Firings = slices.Delete(firings, 0, max(len(firings)-maxFirings, 0))
}
