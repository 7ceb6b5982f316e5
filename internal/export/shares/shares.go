// Package shares finds, in a remote store, the clusters that other gmetads of the same grid poll.
package shares

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
	"github.com/ganglion/ganglion/internal/summary"
)

const (
	// peerSource stands for the data_source of a cluster that only other gmetads poll.
	peerSource = "remote store"
	// peerLookback is how far back each look goes, and so the longest step found.
	peerLookback = 360
	// peerKeptFor is how long a peer's cluster stays after its last sample.
	peerKeptFor = 3600
)

// Watcher holds the clusters that other gmetads of our grid write, as child grids. It is safe for concurrent use.
type Watcher struct {
	querier *remote.Querier
	grid    func() *model.Grid
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	children map[string]*model.Grid // by cluster label; replaced, never changed
	writers  writers
	own      *model.Grid // what joined was made from
	joined   View
}

// Watch begins to look in the store for what the given grid lacks.
func Watch(querier *remote.Querier, own func() *model.Grid) *Watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Watcher{querier: querier, grid: own, cancel: cancel}
	w.running.Go(func() { w.run(ctx) })
	return w
}

// Stop ends the looking. View goes on giving what was found.
func (w *Watcher) Stop() {
	w.cancel()
	w.running.Wait()
}

// View returns the whole grid: what this gmetad polls, and the summaries of the
// clusters that only its peers do, each with a link to a frontend that has its hosts.
func (w *Watcher) View() View {
	w.mu.Lock()
	defer w.mu.Unlock()
	if own := w.grid(); own != w.own {
		w.own, w.joined = own, newView(own, w.children, w.writers)
	}
	return w.joined
}

func join(own *model.Grid, children map[string]*model.Grid) *model.Grid {
	if len(children) == 0 {
		return own
	}
	joined := *own
	joined.Grids = slices.Clone(own.Grids)
	parts := []model.Summary{own.Summary}
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if (View{Grid: own}).Holds(children[name].Name) {
			continue
		}
		if joined.Grids = append(joined.Grids, children[name]); children[name].Reachable {
			parts = append(parts, children[name].Summary)
		}
	}
	slices.SortFunc(joined.Grids, func(x, y *model.Grid) int { return strings.Compare(x.Name, y.Name) })
	joined.Summary = summary.Merge(parts...)
	return &joined
}

func (w *Watcher) run(ctx context.Context) {
	children, seen := map[string]*model.Grid{}, writers{}
	for pause := time.Second; outbound.Pause(ctx, pause); {
		own, now := w.grid(), time.Now().Unix()
		pause = time.Duration(slices.Min(append(View{Grid: own}.Steps(), DefaultStep))) * time.Second
		found := w.findPeers(ctx, own, now, seen)
		for name, earlier := range children {
			if found[name] == nil && now-earlier.Sampled < peerKeptFor {
				found[name] = new(*earlier)
			}
		}
		for _, child := range found {
			child.Reachable = now-child.Sampled <= Overdue(child.Step)
		}
		children = found
		seen.forget(own, now)
		w.mu.Lock()
		w.children, w.writers, w.own = children, maps.Clone(seen), nil
		w.mu.Unlock()
	}
}

// findPeers returns nothing if the store cannot be read in full.
func (w *Watcher) findPeers(ctx context.Context, own *model.Grid, now int64, seen writers) map[string]*model.Grid {
	found, inGrid := map[string]*model.Grid{}, remote.Matcher("grid", own.Name)
	query := remote.SamplesQuery(remote.Selector([]string{export.UpName, export.DownName, export.StepName}, inGrid), now-peerLookback, now+remote.MaxSkew)
	err := w.querier.Query(ctx, "query", query, func(r remote.Result) {
		if len(r.Points) == 0 {
			return
		}
		l := r.Labels
		held := View{Grid: own}.Holds(cmp.Or(l.Cluster, own.Name))
		if !held {
			describePeer(found, r)
		}
		// A namesake's cluster may have its name too.
		if l.Cluster != "" && (!held || l.Cluster == own.Name && own.Cluster(own.Name) == nil) {
			seen[writer{l.Authority, l.Cluster}] = r.Points[len(r.Points)-1].Time
		}
	})
	for _, names := range remote.Pack(slices.Sorted(maps.Keys(found)), remote.MaxQueryBytes, remote.PatternSize) {
		if err == nil && len(names) > 0 {
			err = w.addPeerSums(ctx, own, found, names, now)
		}
	}
	if err != nil {
		clear(found)
	}
	return found
}

// describePeer believes the latest writer, if a cluster has several.
func describePeer(found map[string]*model.Grid, r remote.Result) {
	name, last := r.Labels.Cluster, r.Points[len(r.Points)-1]
	if found[name] == nil {
		found[name] = &model.Grid{Name: cmp.Or(name, r.Labels.Grid), Origin: model.Origin{Source: peerSource, Step: DefaultStep}}
	}
	child := found[name]
	if last.Time < child.Sampled {
		return
	}
	child.Authority, child.LocalTime, child.Sampled, child.Polled = clusterPage(r.Labels.Authority, name), last.Time, last.Time, last.Time
	switch r.Labels.Family {
	case export.UpName:
		child.Summary.Up = int(last.Value)
	case export.DownName:
		child.Summary.Down = int(last.Value)
	case export.StepName:
		child.Step = min(max(int64(last.Value), 1), peerLookback)
	}
}

func clusterPage(authority, cluster string) string {
	if cluster == "" {
		return authority
	}
	page, err := url.Parse(authority)
	if err != nil {
		return ""
	}
	page.RawQuery = url.Values{"c": {cluster}}.Encode()
	return page.String()
}

func (w *Watcher) addPeerSums(ctx context.Context, own *model.Grid, found map[string]*model.Grid, names []string, now int64) error {
	var step int64
	for _, name := range names {
		step = max(step, found[name].Step)
	}
	latest := map[model.Series]map[string]remote.Point{}
	query := remote.SamplesQuery(remote.Selector([]string{export.SumName, export.NumName}, remote.Matcher("grid", own.Name)+remote.Matcher("cluster", names...)), now-Overdue(step), now+remote.MaxSkew)
	err := w.querier.Query(ctx, "query", query, func(r remote.Result) {
		child, key := found[r.Labels.Cluster], model.Series{Cluster: r.Labels.Cluster, Metric: r.Labels.Metric}
		if child == nil || len(r.Points) == 0 || r.Points[len(r.Points)-1].Time < child.Sampled-child.Step {
			return
		}
		if latest[key] == nil {
			latest[key] = map[string]remote.Point{}
		}
		latest[key][r.Labels.Family] = r.Points[len(r.Points)-1]
	})

	described := map[string]*model.Descriptor{}
	for _, sum := range own.Summary.Metrics {
		described[sum.Name] = sum.Descriptor
	}
	for key, values := range latest {
		if peer, num := &found[key.Cluster].Summary, values[export.NumName]; num.Value >= 1 {
			sum := peerSum(key.Metric, described[key.Metric], values[export.SumName].Value, int(num.Value))
			sum.Partial = values[export.SumName].Time < num.Time
			peer.Metrics = append(peer.Metrics, sum)
		}
	}
	return err
}

// peerSum borrows our own description of the metric, if any, as the store has none.
func peerSum(name string, d *model.Descriptor, value float64, hosts int) model.Sum {
	if d == nil {
		d = &model.Descriptor{Name: name, Type: "double", Slope: model.SlopeBoth}
	}
	if d.Slope.IsRate() {
		return model.Sum{Descriptor: d, Num: hosts, Rate: value, Rated: hosts}
	}
	return model.Sum{Descriptor: d, Num: hosts, Sum: value}
}
