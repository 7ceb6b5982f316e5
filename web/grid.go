package web

import (
	"net/url"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/endpoint"
)

type card struct {
	Name      string `json:"name"`
	Source    string `json:"source"`
	Reachable bool   `json:"reachable"`
	Polled    int64  `json:"polled"`
	Step      int64  `json:"step"`
	URL       string `json:"url"`
	Totals    totals `json:"totals"`
}

func cardOf(name, link string, origin model.Origin, summary model.Summary, clusters ...*model.Cluster) card {
	if !origin.Reachable {
		summary.Metrics = nil
	}
	// The address comes from the network, and must not be a script.
	if parsed, err := url.Parse(link); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		link = ""
	}
	return card{name, origin.Source, origin.Reachable, origin.Polled, origin.Step, link, sumsOf(summary).totals(summary.Up, summary.Down, clusters...)}
}

func (s *Server) grid(c *endpoint.Call) (any, error) {
	clusters, grids := []card{}, []card{}
	for _, cluster := range c.Grid.Clusters {
		clusters = append(clusters, cardOf(cluster.Name, cluster.URL, cluster.Origin, cluster.Summary, cluster))
	}
	for _, child := range c.Grid.Grids {
		grids = append(grids, cardOf(child.Name, child.Authority, child.Origin, child.Summary))
	}
	whole := cardOf("", "", model.Origin{Reachable: true}, c.Grid.Summary, c.Grid.Clusters...)
	var fault string
	if window, past := pastWindow(c); past {
		fault = s.rewindGrid(c, window, &whole, clusters, grids)
	}
	status := s.options.Status(c.Context())
	return struct {
		Name     string    `json:"name"`
		Time     int64     `json:"time"`
		Ready    bool      `json:"ready"`
		Totals   totals    `json:"totals"`
		Problems []problem `json:"problems"`
		Clusters []card    `json:"clusters"`
		Grids    []card    `json:"grids"`
		Sources  int       `json:"sources"`
		Reports  []string  `json:"reports"`
		Fault    string    `json:"fault,omitempty"`
	}{
		c.Grid.Name, c.Now.Unix(), status.Ready, whole.Totals, gridProblems(c.Grid, status),
		clusters, grids, len(c.Grid.Sources), s.pages.Reports("", ""), fault,
	}, nil
}

// moment is a time that is null when it is 0.
func moment(seconds int64) *int64 {
	if seconds == 0 {
		return nil
	}
	return &seconds
}

// orEmpty makes a list that has no items [] and not null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
