package gmetad

import (
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/scrape"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
)

// recordOwnEvery is how often health and gmetad's own figures go into history, as if /metrics were scraped.
const recordOwnEvery = 15 * time.Second

// ownSeries is recorded in groups, so that a change among a few series does not rewrite the names of many.
type ownSeries struct {
	hosts, health, gmetad query.Recorder
	last                  time.Time
}

func (s *Server) openQueries(settings *conf.Gmetad) {
	options := query.Options{History: s.history, Grid: s.frontendGrid, FoldHostCase: !settings.CaseSensitiveHostnames, Memory: s.memory}
	if s.tree != nil {
		options.Older = s.tree
	}
	s.queries = query.New(options)
	s.own.hosts.Group, s.own.health.Group, s.own.gmetad.Group = "hosts", "health", "gmetad"
}

// recordOwn is called after each judgement, by one goroutine. Status is nil for a time in the past.
func (s *Server) recordOwn(at time.Time, status func() model.Status) {
	if at.Truncate(recordOwnEvery).Equal(s.own.last) {
		return
	}
	s.own.last = at.Truncate(recordOwnEvery)
	own := scrape.Own{Sources: s.aggregator.Grid().Sources, Health: s.tracker.Current(), FoldHostCase: !s.settings.Load().CaseSensitiveHostnames}
	if status != nil {
		own.Status = new(status())
	}
	groups := map[*query.Recorder]promql.Vector{&s.own.hosts: nil, &s.own.health: nil, &s.own.gmetad: nil}
	var builder labels.ScratchBuilder
	own.Each(func(family scrape.Family, value float64, pairs []string) {
		builder.Reset()
		builder.Add(export.NameLabel, family.Name)
		for i := 0; i < len(pairs); i += 2 {
			builder.Add(pairs[i], pairs[i+1])
		}
		builder.Sort()
		group := &s.own.health
		if family.Name == "ganglion_host_up" {
			group = &s.own.hosts
		} else if len(pairs) == 0 {
			group = &s.own.gmetad
		}
		groups[group] = append(groups[group], promql.Sample{Metric: builder.Labels(), F: value})
	})
	for recorder, samples := range groups {
		s.history.Append(recorder.Batches(at.Truncate(time.Second), int64(recordOwnEvery.Seconds()), samples)...)
	}
}
