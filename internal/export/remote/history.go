package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// parallelQueries is how many queries one Fetch has under way.
const parallelQueries = 4

// HistoryOptions are fixed for a History's life.
type HistoryOptions struct {
	Grid         func() *model.Grid // what this gmetad polls
	FoldHostCase bool
	Log          *slog.Logger
}

// History is a model.History over a store's query API. It is safe for concurrent use.
type History struct {
	client  atomic.Pointer[Client]
	options HistoryOptions
	peers   peers
	stop    func()

	queries, failures atomic.Int64
	unreadable        export.Fault
}

// OpenHistory begins to look in the store for clusters that other gmetads poll.
func OpenHistory(client *Client, options HistoryOptions) *History {
	h := &History{options: options}
	h.SetClient(client)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { h.watchPeers(ctx) })
	h.stop = func() { cancel(); running.Wait() }
	return h
}

// SetClient moves to another address or other credentials.
func (h *History) SetClient(client *Client) { h.client.Store(client) }

// Close stops looking. Reading remains possible.
func (h *History) Close() error {
	h.stop()
	return nil
}

// Fetch reads the series in as few queries as it can.
func (h *History) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	grid := h.view()
	indexes := make(map[model.Series][]int, len(series))
	for i, s := range series {
		s.Host = export.HostLabel(s.Host, h.options.FoldHostCase)
		indexes[s] = append(indexes[s], i)
	}
	var visiting sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for _, chosen := range selections(grid.Grid, slices.Collect(maps.Keys(indexes))) {
		group.Go(func() error {
			r := newReading(grid, chosen, window)
			if err := r.ask(ctx, h); err != nil {
				return err
			}
			visiting.Lock()
			defer visiting.Unlock()
			for s, rows := range r.rows() {
				for _, i := range indexes[s] {
					visit(i, rows)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Stored lists the clusters, a cluster's hosts, or a host's metrics.
func (h *History) Stored(ctx context.Context, cluster, host string) (names []string, err error) {
	now, add := time.Now().Unix(), func(name string) { names = append(names, name) }
	inCluster := `{__name__=~"` + export.Prefix + `.+"` + matcher("cluster", cluster)
	switch {
	case cluster == "":
		err = list(ctx, h.client.Load(), "label/cluster/values", selector([]string{numName, upName}, ""), now, add)
	case host == "":
		err = list(ctx, h.client.Load(), "label/host/values", inCluster+"}", now, add)
	default:
		ofHost := inCluster + matcher("host", export.HostLabel(host, h.options.FoldHostCase)) + "}"
		err = list(ctx, h.client.Load(), "series", ofHost, now, func(l seriesLabels) { add(l.metric()) })
	}
	slices.Sort(names)
	return slices.Compact(names), h.note(ctx, err)
}

func (l seriesLabels) name() string { return cmp.Or(l.Series, l.Name) }

// metric returns the Ganglia name.
func (l seriesLabels) metric() string {
	return cmp.Or(l.Metric, strings.TrimPrefix(l.name(), export.Prefix))
}

// note counts a query, and returns its error.
func (h *History) note(ctx context.Context, err error) error {
	h.queries.Add(1)
	if err == nil {
		h.unreadable.Clear()
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	h.failures.Add(1)
	if answer, ok := errors.AsType[*refusal](err); ok && answer.status == http.StatusUnprocessableEntity {
		return err // The store is well, but this query is past its limits.
	}
	if h.unreadable.Raise(fmt.Sprintf("History cannot be read (%v); check the store, remote_query_url and the credentials.", err)) {
		h.options.Log.Warn("cannot query the remote store", "error", err)
	}
	return err
}

// Stats counts queries.
func (h *History) Stats() []model.Stat {
	return []model.Stat{
		{Name: "remote_queries", Help: "Queries made of the remote store.", Counter: true, Value: float64(h.queries.Load())},
		{Name: "remote_queries_failed", Help: "Queries of the remote store that failed.", Counter: true, Value: float64(h.failures.Load())},
	}
}

// Troubles says if the store cannot be read.
func (h *History) Troubles() []model.Trouble { return export.Troubles("remote history", &h.unreadable) }
