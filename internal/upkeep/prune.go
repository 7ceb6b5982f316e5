package upkeep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/rrdtree"
)

const (
	mostHostsShown   = 200
	mostMetricsShown = 5
	// endOfTime is later than any sample, and leaves room for arithmetic.
	endOfTime = math.MaxInt64 / 4
)

// PruneJob is the arguments of prune.
type PruneJob struct {
	Idle    int64  // seconds
	Cluster string // "" is all
	DryRun  bool
}

// idleHost is the series of a host, or the sums of a cluster, that are to go.
type idleHost struct {
	metrics map[string]bool
	files   []rrdtree.File
	whole   bool // it has no others
}

func (k *Keeper) prune(ctx context.Context, call *control.Call, job PruneJob) error {
	if job.Idle <= 0 {
		return errors.New("say for how long series must have been idle")
	}
	if job.Cluster != "" {
		if _, err := k.rosterOf(ctx, job.Cluster); err != nil {
			return err
		}
	}
	k.settle(ctx, call.Progress)
	since := time.Now().Add(-time.Duration(job.Idle) * time.Second)
	idle, err := k.findIdle(ctx, call, job.Cluster, since.Unix())
	if err != nil {
		return err
	}
	held := k.describeIdle(call, idle)
	when := since.Format("2006-01-02 15:04:05 MST")
	switch {
	case len(idle) == 0:
		call.Say("No series has been idle since %s.", when)
		return nil
	case job.DryRun:
		call.Say("Would remove %s, idle since %s. Nothing was changed.", held, when)
		return nil
	}
	call.Changed("pruned %d series that were idle since %s", held.series, when)
	defer k.disk.remeasure()
	for _, host := range idle {
		if len(host.files) > 0 && err == nil {
			err = k.Tree.Remove(host.files)
		}
	}
	if err == nil {
		err = k.rewrite(ctx, history.Edit{
			Host:   func(key history.Key) (history.Key, bool) { return key, !idle[key].whole },
			Column: func(key history.Key, column row.Column) bool { return !idle[key].metrics[column.Name] },
		}, call.Progress)
	}
	if err = errors.Join(err, k.Inventory.Relist(k.lifetime)); err == nil {
		call.Say("Removed %s, idle since %s.", held, when)
	}
	return err
}

func (k *Keeper) findIdle(ctx context.Context, call *control.Call, only string, since int64) (map[history.Key]idleHost, error) {
	view := k.History.View()
	defer view.Close()
	hosts, err := k.storedHosts(ctx, view, only)
	if err != nil {
		return nil, err
	}
	// What cannot be seen is not known to be idle.
	blind, grid := map[string]bool{}, k.Aggregator.Grid()
	for _, nodes := range k.Tracker.Current().Nodes {
		if nodes.Up == nil && (only == "" || only == nodes.Cluster) {
			blind[nodes.Cluster], blind[""] = true, true
			call.Say("Passing over %s, as its data source does not answer.", nodes.Cluster)
		}
	}
	if slices.ContainsFunc(grid.Sources, func(s model.Source) bool { return s.Since == 0 }) {
		return nil, errors.New("gmetad has yet to poll every source; try again in a moment")
	}
	idle := map[history.Key]idleHost{}
	for _, key := range slices.SortedFunc(maps.Keys(hosts), history.Key.Compare) {
		if blind[key.Cluster] {
			continue
		}
		host, err := k.idleOf(view, key, hosts[key], since)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(host.metrics) > 0 {
			idle[key] = host
		}
	}
	if view.Lost() {
		return nil, errors.New("part of the history cannot be read, so what is idle is not known; see the status page")
	}
	return idle, nil
}

// storedHosts lists the metrics that the history store has for each host. Those that have only RRD files have none.
func (k *Keeper) storedHosts(ctx context.Context, view *history.View, only string) (map[history.Key][]string, error) {
	wanted := func(cluster string) bool { return only == "" || cluster == only }
	hosts := map[history.Key][]string{}
	err := view.Select(history.Selector{Cluster: wanted}, 0, endOfTime, func(s history.Series) bool {
		key := history.Key{Cluster: s.Cluster, Host: s.Host}
		hosts[key] = append(hosts[key], s.Name)
		return true
	})
	if err != nil || k.Tree == nil {
		return hosts, err
	}
	clusters, err := k.Tree.Stored(ctx, "", "")
	for _, cluster := range append(clusters, "") {
		var names []string
		if cluster != "" && err == nil {
			names, err = k.Tree.Stored(ctx, cluster, "")
		}
		for _, host := range append(names, "") {
			if key := (history.Key{Cluster: cluster, Host: k.key(host)}); wanted(cluster) && hosts[key] == nil {
				hosts[key] = nil
			}
		}
	}
	return hosts, err
}

// idleOf finds the series that neither the history store nor an RRD file has a sample of since a time.
func (k *Keeper) idleOf(view *history.View, key history.Key, metrics []string, since int64) (host idleHost, err error) {
	active := map[string]bool{}
	for _, metric := range metrics {
		if active[metric], err = hasSample(view, model.Series{Cluster: key.Cluster, Host: key.Host, Metric: metric}, since*1000); err != nil {
			return host, err
		}
	}
	var files []rrdtree.File
	if !row.IsOwn(key.Host) {
		if files, err = k.rrdFiles(key.Cluster, key.Host); err != nil {
			return host, err
		}
	}
	for _, file := range files {
		if !active[file.Metric] {
			last, err := file.LastUpdate()
			active[file.Metric] = err != nil || last >= since // What cannot be read is left.
		}
	}
	host = idleHost{metrics: map[string]bool{}, files: slices.DeleteFunc(files, func(file rrdtree.File) bool { return active[file.Metric] })}
	for metric, isActive := range active {
		if !isActive {
			host.metrics[metric] = true
		}
	}
	host.whole = len(host.metrics) == len(active)
	return host, nil
}

func hasSample(view *history.View, series model.Series, since int64) (bool, error) {
	known := func(value float64) bool { return !history.IsEnd(value) }
	// A counter's first sample has no rate, and a rate from an RRD file has no value.
	for _, field := range []history.Field{history.Value, history.Rate} {
		if _, last, found, err := view.Last(series, field, since, endOfTime); err != nil || found && known(last) {
			return true, err
		}
		var points history.Points
		if err := view.Samples(series, field, since, endOfTime, &points); err != nil || slices.ContainsFunc(points.Values, known) {
			return true, err
		}
		if since < view.RawFrom() {
			buckets, err := view.Buckets(series, field, since, view.RawFrom()+history.BucketLength, nil)
			if err != nil || slices.ContainsFunc(buckets, func(b history.Bucket) bool { return b.Count > 0 }) {
				return true, err
			}
		}
	}
	return false, nil
}

func (k *Keeper) describeIdle(call *control.Call, idle map[history.Key]idleHost) (held holding) {
	usage := k.History.Usage()
	for i, key := range slices.SortedFunc(maps.Keys(idle), history.Key.Compare) {
		host := idle[key]
		held.series, held.files = held.series+len(host.metrics), held.files+len(host.files)
		for _, file := range host.files {
			held.bytes += file.Bytes
		}
		if host.whole {
			held.bytes += usage[key]
		}
		if i < mostHostsShown {
			metrics := slices.Sorted(maps.Keys(host.metrics))
			if len(metrics) > mostMetricsShown {
				metrics = append(metrics[:mostMetricsShown], "...")
			}
			call.Say("%s: %d series: %s", ownerWords(key), len(host.metrics), strings.Join(metrics, " "))
		}
	}
	if len(idle) > mostHostsShown {
		call.Say("... and those of %d more hosts.", len(idle)-mostHostsShown)
	}
	return held
}

func ownerWords(key history.Key) string {
	switch place := cmp.Or(key.Cluster, "the grid"); {
	case key.Host == "":
		return "the sums of " + place
	case row.IsOwn(key.Host):
		return "gmetad's own figures on " + place
	}
	return key.Cluster + "/" + key.Host
}
