package web

import (
	"cmp"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/privacy"
)

// seesScope accepts what the viewer may see, and is of the call's c or of any cluster.
func seesScope(c *endpoint.Call) func(cluster string) bool {
	sees := seesCluster(c)
	wanted, _ := c.Grid.Spelling(c.Query.Text("c"), "")
	return func(cluster string) bool {
		return sees(cluster) && (wanted == "" || cluster == "" || cluster == wanted)
	}
}

func (s *Server) listSilences(c *endpoint.Call) (any, error) {
	now, past, sees := c.Now.Unix(), c.Query.Flag("past"), seesScope(c)
	silences := without(s.options.Alerts.Silences(), func(silence alert.Silence) bool { return !sees(silence.Cluster) || !past && silence.End <= now })
	return map[string]any{"time": now, "silences": silences}, nil
}

func (s *Server) addSilence(c *endpoint.Call) (any, error) {
	var body struct {
		Cluster, Hosts, Why string
		Labels              map[string]string
		Start, End, For     int64
	}
	switch err := c.Decode(&body); {
	case err != nil:
		return nil, err
	case (body.End == 0) == (body.For == 0):
		return nil, param.Bad("for", "give either it, in seconds, or end")
	}
	start := cmp.Or(body.Start, c.Now.Unix())
	silence := alert.Silence{Hosts: body.Hosts, Labels: body.Labels, Start: start, End: cmp.Or(body.End, start+body.For), Why: body.Why, By: c.User}
	silence.Cluster, _ = c.Grid.Spelling(strings.TrimSpace(body.Cluster), "")
	silence, err := s.options.Alerts.Silence(silence, seesCluster(c), c.Now.Unix())
	c.Changed("silenced %s for %d s: %s", silence.Subject(), silence.End-silence.Start, silence.Why)
	return silence, err
}

func (s *Server) endSilence(c *endpoint.Call) (any, error) {
	return nil, s.options.Alerts.EndSilence(chi.URLParam(c.Request, "id"), func(silence alert.Silence) bool {
		c.Changed("ended the silence of %s", silence.Subject())
		return seesCluster(c)(silence.Cluster)
	}, c.Now.Unix())
}

func (s *Server) maintenance(c *endpoint.Call) (any, error) {
	window, sees, viewer := c.Window(), seesScope(c), privacy.From(c.Context())
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	windows := []alert.Window{}
	for _, w := range s.options.Alerts.Maintenance(window.From, window.To) {
		if w.Cluster == "" && viewer.Restricted() {
			// Its hosts are in several clusters. The public ones are in maintenance, for a reason that may not be.
			w.Hosts, w.Why = without(w.Hosts, viewer.HidesHost), ""
		} else if !sees(w.Cluster) {
			continue
		}
		if w.Hosts == nil || len(w.Hosts) > 0 {
			windows = append(windows, w)
		}
	}
	return map[string]any{"windows": windows}, nil
}
