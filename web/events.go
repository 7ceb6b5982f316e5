package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/web/chart"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/saved"
)

func (s *Server) listEvents(c *endpoint.Call) (any, error) {
	window, limit := c.Window(), c.Query.Int("limit", 500, 1, 10000)
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	events, broken := s.eventsIn(c, window, true)
	more := len(events) > limit
	if more {
		// A rack that reboots must not push out what people wrote.
		isAutomatic := func(event saved.Event) int { return -slices.Index([]string{"user"}, event.Kind) }
		slices.SortStableFunc(events, func(a, b saved.Event) int { return isAutomatic(a) - isAutomatic(b) })
		events = events[:limit]
		slices.SortStableFunc(events, newestFirst)
	}
	return map[string]any{"events": orEmpty(events), "more": more, "broken": orEmpty(broken)}, nil
}

func newestFirst(a, b saved.Event) int { return cmp.Compare(b.Start, a.Start) }

// eventsIn returns the events for the call's c and h, newest first.
func (s *Server) eventsIn(c *endpoint.Call, window param.Window, automatic bool) ([]saved.Event, []jsonfile.Broken) {
	cluster, host := c.Grid.Spelling(c.Query.Text("c"), c.Query.Text("h"))
	events, broken := s.events.Between(c.Context(), window.From, window.To)
	events = saved.Concerning(events, c.Grid, cluster, host)
	if automatic && s.options.Hosts != nil {
		changes, err := s.options.Hosts.HostEvents(c.Context(), cluster, host, window.From, window.To)
		events, broken = append(events, automaticEvents(changes)...), append(broken, jsonfile.Fault("the health log", err)...)
	}
	slices.SortStableFunc(events, newestFirst)
	return events, broken
}

// marks returns the events to draw on an image. Those of single hosts would
// clutter a graph of many, and too many of any kind would hide the data.
func (s *Server) marks(c *endpoint.Call, g *graph.Graph) (marks []chart.Mark) {
	const maxMarks = 50
	events, _ := s.eventsIn(c, g.Window, c.Query.Text("h") != "")
	if c.Query.Text("h") == "" {
		events = slices.DeleteFunc(events, func(event saved.Event) bool { return !g.Concerns(c.Grid, event.Cluster, event.HostRegex) })
	}
	for _, event := range events[:min(len(events), maxMarks)] {
		color, chosen := graph.ParseRGB(event.Color)
		if !chosen {
			color = map[string]graph.RGB{"user": 0x7a52c7, "reboot": 0x5f6b7a, "down": 0xcc2936}[event.Kind]
		}
		mark := chart.Mark{Start: event.Start, End: event.Start, Label: event.Summary, Color: color.Opaque()}
		if event.End != nil {
			mark.End = *event.End
		} else if event.Kind == "down" {
			mark.End = c.Now.Unix()
		}
		marks = append(marks, mark)
	}
	return marks
}

// automaticEvents makes a span of each outage, and a mark of each reboot.
func automaticEvents(changes []health.HostEvent) (events []saved.Event) {
	outages := map[graph.HostName]int{}
	for _, change := range changes {
		host := graph.HostName{Cluster: change.Cluster, Host: change.Host}
		event := saved.Event{Start: change.Time, Cluster: change.Cluster, Host: change.Host}
		switch change.Kind {
		case health.HostRebooted:
			event.Kind, event.Summary = "reboot", change.Host+" rebooted"
		case health.HostWentDown:
			event.Kind, event.Summary = "down", change.Host+" went down"
			outages[host] = len(events)
		default:
			if at, ok := outages[host]; ok {
				events[at].End = &change.Time
				delete(outages, host)
			}
			continue
		}
		event.ID = fmt.Sprintf("%s/%d/%s/%s", event.Kind, event.Start, event.Cluster, event.Host)
		events = append(events, event)
	}
	return events
}

type eventBody struct {
	Start       int64  `json:"start"`
	End         *int64 `json:"end"`
	Summary     string `json:"summary"`
	Description string `json:"description"`
	Cluster     string `json:"cluster"`
	HostRegex   string `json:"host_regex"`
	Revision    string `json:"revision"`
}

func readEvent(c *endpoint.Call) (saved.Event, error) {
	body := eventBody{Start: c.Now.Unix()}
	err := c.Decode(&body)
	body.Cluster, _ = c.Grid.Spelling(strings.TrimSpace(body.Cluster), "")
	return saved.Event{
		Start: body.Start, End: body.End, Summary: body.Summary, Description: body.Description, Cluster: body.Cluster, HostRegex: body.HostRegex,
		Revision: body.Revision,
	}, err
}

func (s *Server) addEvent(c *endpoint.Call) (any, error) {
	event, err := readEvent(c)
	if err != nil {
		return nil, err
	}
	return s.events.Add(event)
}

func (s *Server) getEvent(c *endpoint.Call) (any, error) {
	return s.events.Get(c.Context(), c.Query.Required("id"))
}

func (s *Server) replaceEvent(c *endpoint.Call) (any, error) {
	id := c.Query.Required("id")
	event, err := readEvent(c)
	if err != nil {
		return nil, err
	}
	return s.events.Edit(c.Context(), id, event.Revision, func(saved.Event) saved.Event { return event })
}

func (s *Server) deleteEvent(c *endpoint.Call) (any, error) {
	id := c.Query.Required("id")
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	return nil, s.events.Delete(c.Context(), id, c.Query.Text("revision"))
}
