//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

const rrdFiles = "RRD files"

// diskSpace has each store keep the same real values, and compares their files.
func diskSpace(r *run) {
	r.part("agents", func(r *run) { r.compareSpace("Real agents", r.recordAgents()) })
	r.part("folder", func(r *run) {
		const name = "The folder of series"
		if *seriesDir == "" {
			r.row(name+": not measured, as -series names none").want(1, victoriaName)
			return
		}
		r.compareSpace(name, r.readSeries(*seriesDir))
	})
}

func (r *run) compareSpace(name string, p past) {
	disks := r.load(p, ours, prometheusName, victoriaName)
	var samples, seriesDays float64
	r.withHistory(disks[ours], func(store *history.Store) { samples, seriesDays = r.comparePast(store, p) })
	everything := func(string) bool { return true }
	sizes := map[string]float64{
		ours:           r.fileBytes(historyDir(disks[ours]), everything),
		prometheusName: r.fileBytes(disks[prometheusName].path, everything),
		victoriaName:   r.fileBytes(disks[victoriaName].path, func(path string) bool { return strings.HasPrefix(path, "data/") || strings.HasPrefix(path, "indexdb/") }),
	}
	for _, peer := range currentPeers {
		r.part(peer, func(r *run) { r.expectCount(disks.peer(r, peer, "").url, p) })
	}

	whole, raw, aDay := name+": bytes a sample", "; without our rollups", name+": a series on its first day"
	for program, size := range sizes {
		r.note(whole, program, byteCount, size/samples)
	}
	r.note(whole+raw, ours, byteCount, r.fileBytes(historyDir(disks[ours]), func(path string) bool { return !strings.HasPrefix(filepath.Base(path), "rollups_") })/samples)
	r.row(whole).want(1, victoriaName)
	r.variant(whole, raw).want(1, victoriaName)

	var file rrd.File
	r.check(file.Init(defaultArchives.definition(metric{Descriptor: &model.Descriptor{}}, false), 0))
	r.note(aDay, ours, byteCount, sizes[ours]/seriesDays)
	r.note(aDay, rrdFiles, byteCount, float64(file.Size()))
	r.row(aDay).want(50, rrdFiles)
}

// comparePast fails unless history gives back every value exactly. It returns how many there are, and the days that they cover.
func (r *run) comparePast(store *history.Store, p past) (samples, seriesDays float64) {
	view := store.View()
	defer view.Close()
	var points history.Points
	for _, s := range p {
		for host, hostName := range s.hosts {
			for column, c := range s.columns {
				series := model.Series{Cluster: clusterName(0), Host: hostName, Metric: c.Name}
				r.check(view.Samples(series, history.Value, 1000*s.first, 1000*s.time(s.count-1), &points))
				for i := range s.count {
					value := s.value(host, column, i)
					if !value.Known() {
						continue
					}
					if at, found := slices.BinarySearch(points.Times, 1000*s.time(i)); !found || points.Values[at] != value.Float() {
						r.Fatalf("%v lacks %v at %d", series, value.Float(), s.time(i))
					}
					samples, seriesDays = samples+1, seriesDays+float64(s.step)/day
				}
			}
		}
	}
	return samples, seriesDays
}

// expectCount has a peer count all its samples, a family at a time, since PromQL drops the name.
func (r *run) expectCount(api string, p past) {
	counts := map[string]float64{}
	for _, s := range p {
		for column, c := range s.columns {
			family := export.NameOf(c.Name).Family
			for host := range s.hosts {
				for i := range s.count {
					if s.value(host, column, i).Known() {
						counts[family]++
					}
				}
			}
		}
	}
	for family, want := range counts {
		r.expect(api, fmt.Sprintf("sum(count_over_time(%s[35d]))", family), recently(), want)
	}
}
