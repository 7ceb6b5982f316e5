package gmetad

import (
	"math"

	"github.com/ganglion/ganglion/internal/aggregate"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
)

// linkedPast is the history as a backfill sees it. What cannot be read counts as absent; the store reports the damage.
type linkedPast struct{ *history.Store }

func (p linkedPast) Sampled(series model.Series, from, to int64) (times []int64) {
	view := p.View()
	defer view.Close()
	var points history.Points
	_ = view.Samples(series, history.Value, from*1000, to*1000, &points)
	for i, time := range points.Times {
		if !history.IsEnd(points.Values[i]) {
			times = append(times, time/1000)
		}
	}
	return times
}

func (p linkedPast) Sums(cluster string, from, to int64) map[string][]aggregate.StoredSum {
	view := p.View()
	defer view.Close()
	sums := map[string][]aggregate.StoredSum{}
	selector := history.Selector{Cluster: func(name string) bool { return name == cluster }, Host: func(name string) bool { return name == "" }}
	_ = view.Select(selector, from*1000, to*1000, func(series history.Series) bool {
		sums[series.Name] = nil
		return true
	})
	var hosts, values history.Points
	for name := range sums {
		series := model.Series{Cluster: cluster, Metric: name}
		_ = view.Samples(series, history.Hosts, from*1000, to*1000, &hosts)
		_ = view.Samples(series, history.Value, from*1000, to*1000, &values)
		next := 0
		for i, time := range hosts.Times {
			if history.IsEnd(hosts.Values[i]) {
				continue
			}
			for next < len(values.Times) && values.Times[next] < time {
				next++
			}
			sum := aggregate.StoredSum{Time: time / 1000, Hosts: int(hosts.Values[i])}
			if next < len(values.Times) && values.Times[next] == time && !history.IsEnd(values.Values[next]) {
				sum.Value, sum.Whole = values.Values[next], true
			}
			sums[name] = append(sums[name], sum)
		}
	}
	return sums
}

func (p linkedPast) Readings(cluster string, hosts func(string) bool, at int64) map[string]map[string]float64 {
	view := p.View()
	defer view.Close()
	var all []model.Series
	selector := history.Selector{Cluster: func(name string) bool { return name == cluster }, Host: func(name string) bool { return name != "" && hosts(name) }}
	_ = view.Select(selector, at*1000, at*1000, func(series history.Series) bool {
		all = append(all, model.Series{Cluster: cluster, Host: series.Host, Metric: series.Name})
		return true
	})
	var points history.Points
	read := func(series model.Series, field history.Field) float64 {
		if _ = view.Samples(series, field, at*1000, at*1000, &points); len(points.Values) == 0 {
			return math.NaN()
		}
		return points.Values[0]
	}
	readings := map[string]map[string]float64{}
	for _, series := range all {
		if math.IsNaN(read(series, history.Value)) {
			continue
		}
		if readings[series.Host] == nil {
			readings[series.Host] = map[string]float64{}
		}
		readings[series.Host][series.Metric] = read(series, history.Reading)
	}
	return readings
}
