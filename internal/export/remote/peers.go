package remote

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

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

// peers are the clusters that other gmetads of our grid write, as child grids.
type peers struct {
	mu       sync.Mutex
	children map[string]*model.Grid // by cluster label; replaced, never changed
	writers  writers
	own      *model.Grid // what joined was made from
	joined   view
}

// Grid returns the whole grid: what this gmetad polls, and the summaries of the
// clusters that only its peers do, each with a link to a frontend that has its hosts.
func (h *History) Grid() *model.Grid { return h.view().Grid }

func (h *History) view() view {
	p := &h.peers
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := h.options.Grid(); own != p.own {
		p.own, p.joined = own, newView(own, p.children, p.writers)
	}
	return p.joined
}

func join(own *model.Grid, children map[string]*model.Grid) *model.Grid {
	if len(children) == 0 {
		return own
	}
	joined := *own
	joined.Grids = slices.Clone(own.Grids)
	parts := []model.Summary{own.Summary}
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if _, _, _, held := find(own, children[name].Name); held {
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

func (h *History) watchPeers(ctx context.Context) {
	children, seen := map[string]*model.Grid{}, writers{}
	for pause := time.Second; outbound.Pause(ctx, pause); {
		own, now := h.options.Grid(), time.Now().Unix()
		pause = time.Duration(slices.Min(append(steps(own), defaultStep))) * time.Second
		found := h.findPeers(ctx, own, now, seen)
		for name, earlier := range children {
			if found[name] == nil && now-earlier.Sampled < peerKeptFor {
				found[name] = new(*earlier)
			}
		}
		for _, child := range found {
			child.Reachable = now-child.Sampled <= overdue(child.Step)
		}
		children = found
		seen.forget(own, now)
		h.peers.mu.Lock()
		h.peers.children, h.peers.writers, h.peers.own = children, maps.Clone(seen), nil
		h.peers.mu.Unlock()
	}
}

// findPeers returns nothing if the store cannot be read in full.
func (h *History) findPeers(ctx context.Context, own *model.Grid, now int64, seen writers) map[string]*model.Grid {
	found, inGrid := map[string]*model.Grid{}, matcher("grid", own.Name)
	query := samplesQuery(selector([]string{upName, downName, stepName}, inGrid), now-peerLookback, now+maxSkew)
	err := h.note(ctx, h.client.Load().query(ctx, "query", query, func(r result) {
		if len(r.Points) == 0 {
			return
		}
		l := r.Labels
		_, _, _, held := find(own, cmp.Or(l.Cluster, own.Name))
		if !held {
			describePeer(found, r)
		}
		// A namesake's cluster may have its name too.
		if l.Cluster != "" && (!held || l.Cluster == own.Name && own.Cluster(own.Name) == nil) {
			seen[writer{l.Authority, l.Cluster}] = r.Points[len(r.Points)-1].time
		}
	}))
	for _, names := range pack(slices.Sorted(maps.Keys(found)), maxQueryBytes, patternSize) {
		if err == nil && len(names) > 0 {
			err = h.addPeerSums(ctx, own, found, names, now)
		}
	}
	if err != nil {
		clear(found)
	}
	return found
}

// describePeer believes the latest writer, if a cluster has several.
func describePeer(found map[string]*model.Grid, r result) {
	name, last := r.Labels.Cluster, r.Points[len(r.Points)-1]
	if found[name] == nil {
		found[name] = &model.Grid{Name: cmp.Or(name, r.Labels.Grid), Origin: model.Origin{Source: peerSource, Step: defaultStep}}
	}
	child := found[name]
	if last.time < child.Sampled {
		return
	}
	child.Authority, child.LocalTime, child.Sampled, child.Polled = clusterPage(r.Labels.Authority, name), last.time, last.time, last.time
	switch r.Labels.Name {
	case upName:
		child.Summary.Up = int(last.value)
	case downName:
		child.Summary.Down = int(last.value)
	case stepName:
		child.Step = min(max(int64(last.value), 1), peerLookback)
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

func (h *History) addPeerSums(ctx context.Context, own *model.Grid, found map[string]*model.Grid, names []string, now int64) error {
	var step int64
	for _, name := range names {
		step = max(step, found[name].Step)
	}
	latest := map[model.Series]map[string]point{}
	query := samplesQuery(selector([]string{sumName, numName}, matcher("grid", own.Name)+matcher("cluster", names...)), now-overdue(step), now+maxSkew)
	err := h.note(ctx, h.client.Load().query(ctx, "query", query, func(r result) {
		child, key := found[r.Labels.Cluster], model.Series{Cluster: r.Labels.Cluster, Metric: r.Labels.Metric}
		if child == nil || len(r.Points) == 0 || r.Points[len(r.Points)-1].time < child.Sampled-child.Step {
			return
		}
		if latest[key] == nil {
			latest[key] = map[string]point{}
		}
		latest[key][r.Labels.Name] = r.Points[len(r.Points)-1]
	}))

	described := map[string]*model.Descriptor{}
	for _, sum := range own.Summary.Metrics {
		described[sum.Name] = sum.Descriptor
	}
	for key, values := range latest {
		if peer, num := &found[key.Cluster].Summary, values[numName]; num.value >= 1 {
			sum := peerSum(key.Metric, described[key.Metric], values[sumName].value, int(num.value))
			sum.Partial = values[sumName].time < num.time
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
