package web

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

// pastWindow returns the window of a request for totals, which without an end is about the present.
func pastWindow(c *endpoint.Call) (window param.Window, past bool) {
	if c.Query.Text("end") == "" {
		return window, false
	}
	return c.Window(), c.Query.Err() == nil
}

// nodesAt returns each cluster's hosts as the health log has them for a moment.
func (s *Server) nodesAt(c *endpoint.Call, moment int64) (map[string]health.Nodes, error) {
	if s.options.Health == nil {
		return map[string]health.Nodes{}, nil
	}
	report, err := s.options.Health.At(c.Context(), min(moment, c.Now.Unix()))
	byCluster := map[string]health.Nodes{}
	for _, nodes := range report.Nodes {
		byCluster[nodes.Cluster] = nodes
	}
	return byCluster, err
}

// rewind gives cards their means over a window, and their hosts as at its end. A
// card without a name is the whole grid. What cannot be read is unknown, and the text says why.
func (s *Server) rewind(c *endpoint.Call, window param.Window, cards ...*card) (fault string) {
	metrics := totalled()
	var series []model.Series
	for _, card := range cards {
		for _, metric := range metrics {
			series = append(series, model.Series{Cluster: card.Name, Metric: metric})
		}
	}
	table, historyErr := graph.Fetch(c.Context(), s.options.History, series, window.Divided(), 1)
	nodes, healthErr := s.nodesAt(c, window.To)
	for i, card := range cards {
		means := sums(func(metric string) (float64, float64) {
			if historyErr != nil {
				return math.NaN(), math.NaN()
			}
			at := i*len(metrics) + slices.Index(metrics, metric)
			return graph.Mean(table.Values[at]), graph.Mean(table.Counts[at])
		})
		// History that is older than the health log tells only how many hosts were summed.
		var up, down int
		_, summed := means("load_one")
		if card.Reachable = graph.Known(summed); card.Reachable {
			up = int(math.Round(summed))
		}
		if verdict, judged := nodes[card.Name]; judged {
			if card.Reachable = verdict.Up != nil && verdict.Down != nil; card.Reachable {
				up, down = int(*verdict.Up), int(*verdict.Down)
			}
		}
		card.Totals = means.totals(up, down)
	}
	if err := errors.Join(historyErr, healthErr); err != nil {
		return err.Error()
	}
	return ""
}

// rewindGrid is rewind for a grid and its parts.
func (s *Server) rewindGrid(c *endpoint.Call, window param.Window, whole *card, parts ...[]card) (fault string) {
	cards := []*card{whole}
	for _, list := range parts {
		for i := range list {
			cards = append(cards, &list[i])
		}
	}
	fault = s.rewind(c, window, cards...)
	whole.Totals.Up, whole.Totals.Down = 0, 0
	for _, part := range cards[1:] {
		if part.Reachable {
			whole.Totals.Up, whole.Totals.Down = whole.Totals.Up+part.Totals.Up, whole.Totals.Down+part.Totals.Down
		}
	}
	return fault
}

// outage is a time for which a host was down. It has no End if it outlasted the window.
type outage struct {
	Host  string `json:"host"`
	Start int64  `json:"start"`
	End   *int64 `json:"end"`
}

// outages lists those that touch a window. One that ended in it may have begun before its Start.
func (s *Server) outages(c *endpoint.Call, cluster *model.Cluster, window param.Window) (list []outage, err error) {
	var events []health.HostEvent
	if s.options.Hosts != nil {
		events, err = s.options.Hosts.HostEvents(c.Context(), cluster.Name, "", window.From, window.To)
	}
	open := map[string]int64{}
	for _, event := range events {
		switch event.Kind {
		case health.HostWentDown:
			open[event.Host] = cmp.Or(open[event.Host], event.Time)
		case health.HostCameUp:
			list = append(list, outage{event.Host, cmp.Or(open[event.Host], window.From), &event.Time})
			delete(open, event.Host)
		}
	}
	for _, host := range cluster.Hosts {
		if condition, since := state.Of(cluster, host); condition == state.Down && since < window.To {
			open[host.Name] = cmp.Or(open[host.Name], since)
		}
	}
	if window.To < cluster.Polled || !cluster.Reachable {
		nodes, failure := s.nodesAt(c, window.To)
		for _, host := range nodes[cluster.Name].Hosts {
			if host.State == health.Down {
				open[host.Name] = cmp.Or(open[host.Name], host.Since)
			}
		}
		err = errors.Join(err, failure)
	}
	for host, start := range open {
		list = append(list, outage{Host: host, Start: start})
	}
	slices.SortFunc(list, func(a, b outage) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Host, b.Host)) })
	return orEmpty(list), err
}
