package saved

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/privacy"
)

const (
	eventsFile = "events.json"
	colorsFile = "event_color.json"

	// A time outside these is a slip, such as 830 for half past eight, or milliseconds.
	earliestEvent = 631152000
	latestEvent   = 4102444800
	unlikelyTime  = "%d, as Unix seconds, is not between the years 1990 and 2100"
)

// Event is a moment or span that is marked on graphs.
type Event struct {
	ID          string `json:"id"`
	Kind        string `json:"kind"`
	Start       int64  `json:"start"`
	End         *int64 `json:"end"`
	Summary     string `json:"summary"`
	Description string `json:"description,omitempty"`
	Cluster     string `json:"cluster,omitempty"`
	Host        string `json:"host,omitempty"`
	HostRegex   string `json:"host_regex,omitempty"`
	Color       string `json:"color,omitempty"`
	Revision    string `json:"revision,omitempty"` // changes whenever a stored event does

	Stored jsonfile.Object `json:"-"` // its entry in the file
	number int
}

// Events is a folder's events.json.
type Events struct {
	writing sync.Mutex
	files   jsonfile.Folder[eventList]
	colors  jsonfile.Folder[map[string]string]
}

type eventList struct {
	entries []any // all of them, usable or not, so that a rewrite loses none
	events  []Event
	faults  []jsonfile.Broken
}

// NewEvents keeps events in dir, which is created when the first is saved.
func NewEvents(dir string) *Events {
	return &Events{
		files:  jsonfile.Folder[eventList]{Dir: dir, Parse: parseEvents},
		colors: jsonfile.Folder[map[string]string]{Dir: dir, Parse: parseColors},
	}
}

func parseEvents(value any) (list eventList, err error) {
	if list.entries, err = jsonfile.AsList(value); err != nil {
		return list, err
	}
	for number, entry := range list.entries {
		event, err := parseEvent(jsonfile.AsObject(entry))
		event.number = number
		if err == nil {
			list.events = append(list.events, event)
		} else if len(list.faults) < 5 {
			list.faults = append(list.faults, jsonfile.Broken{File: eventsFile, Error: fmt.Sprintf("event %d is left out: %v", number+1, err)})
		}
	}
	return list, nil
}

func parseEvent(entry jsonfile.Object) (Event, error) {
	event := Event{
		ID: entry.Text("event_id"), Kind: "user", Summary: entry.Text("summary"), Description: entry.Text("description"),
		Cluster: unlessAll(entry.Text("cluster")), HostRegex: unlessAll(entry.Text("host_regex")), Stored: entry, Revision: revisionOf(entry),
	}
	if event.ID == "" { // written by hand
		sum := sha256.Sum256(fmt.Append(nil, entry))
		event.ID = hex.EncodeToString(sum[:8])
	}
	var ok bool
	if event.Start, ok = param.ParseTime(entry.Text("start_time"), time.Now()); !ok {
		return event, errors.New(`it needs a "start_time" in Unix seconds`)
	}
	if end, ok := param.ParseTime(entry.Text("end_time"), time.Now()); ok && end > event.Start {
		event.End = &end
	}
	return event, nil
}

func unlessAll(text string) string {
	if text == "*" || text == ".*" {
		return ""
	}
	return text
}

func parseColors(value any) (map[string]string, error) {
	entries, err := jsonfile.AsList(value)
	colors := map[string]string{}
	for _, entry := range entries {
		if color, ok := graph.ParseRGB(jsonfile.AsObject(entry).Text("color")); ok {
			colors[jsonfile.AsObject(entry).Text("summary")] = color.String()
		}
	}
	return colors, err
}

// Between returns the events that touch a span of time, as the context's viewer sees
// them, and what is wrong with the files. Clusters are spelt as the grid spells them.
func (e *Events) Between(ctx context.Context, from, to int64) (events []Event, broken []jsonfile.Broken) {
	list, listErr := e.files.Read(eventsFile)
	colors, colorsErr := e.colors.Read(colorsFile)
	viewer := privacy.From(ctx)
	for _, event := range list.events {
		if event.Start <= to && *cmp.Or(event.End, &event.Start) >= from && !hidesEvent(viewer, event) {
			event.Color = colors[event.Summary]
			event.Cluster, _ = viewer.Grid().Spelling(event.Cluster, "")
			events = append(events, event)
		}
	}
	return events, slices.Concat(jsonfile.Fault(eventsFile, listErr), list.faults, jsonfile.Fault(colorsFile, colorsErr))
}

// Concerning returns the events for a host, or for any host of a cluster. As in
// stock, a host pattern may match the cluster's name instead.
func Concerning(events []Event, grid *model.Grid, cluster, host string) []Event {
	if cluster == "" && host == "" {
		return events
	}
	names := []string{cluster, host}
	if c := grid.Cluster(cluster); c != nil && host == "" {
		for _, h := range c.Hosts {
			names = append(names, h.Name)
		}
	}
	verdicts := map[string]bool{}
	return slices.DeleteFunc(events, func(event Event) bool {
		if event.Cluster != "" && cluster != "" && event.Cluster != cluster {
			return true
		}
		matches, judged := verdicts[event.HostRegex]
		if !judged {
			pattern, _ := param.CompileHosts(event.HostRegex) // an event is never hidden by a fault in its pattern
			matches = slices.ContainsFunc(names, pattern.Among(grid).Match)
			verdicts[event.HostRegex] = matches
		}
		return !matches
	})
}

// Add stores a new event, of which it reads the times, texts, cluster and pattern.
func (e *Events) Add(event Event) (Event, error) {
	entry := jsonfile.Object{"event_id": strings.ToLower(rand.Text()[:13]), "grid": "*"}
	if err := fill(entry, event); err != nil {
		return Event{}, err
	}
	if err := e.change(func(list eventList) ([]any, error) { return append(list.entries, entry), nil }); err != nil {
		return Event{}, err
	}
	return parseEvent(entry)
}

// Get finds a stored event.
func (e *Events) Get(ctx context.Context, id string) (Event, error) {
	list, err := e.read()
	if err != nil {
		return Event{}, err
	}
	return list.find(ctx, id)
}

// Edit changes a stored event by the given function. With a revision, it refuses one that has changed since.
func (e *Events) Edit(ctx context.Context, id, revision string, edit func(Event) Event) (Event, error) {
	var entry jsonfile.Object
	err := e.changeOne(ctx, id, revision, func(entries []any, event Event) ([]any, error) {
		entry = maps.Clone(event.Stored)
		entry["event_id"], entries[event.number] = id, entry
		return entries, fill(entry, edit(event))
	})
	if err != nil {
		return Event{}, err
	}
	return parseEvent(entry)
}

// Delete removes a stored event.
func (e *Events) Delete(ctx context.Context, id, revision string) error {
	return e.changeOne(ctx, id, revision, func(entries []any, event Event) ([]any, error) {
		return slices.Delete(entries, event.number, event.number+1), nil
	})
}

func fill(entry jsonfile.Object, event Event) error {
	if _, err := param.CompileHosts(unlessAll(event.HostRegex)); err != nil {
		return param.Bad("host_regex", "%v", err)
	}
	switch {
	case strings.TrimSpace(event.Summary) == "":
		return param.Bad("summary", "it is required")
	case event.Start < earliestEvent || event.Start > latestEvent:
		return param.Bad("start", unlikelyTime, event.Start)
	case event.End != nil && *event.End > latestEvent:
		return param.Bad("end", unlikelyTime, *event.End)
	case event.End != nil && *event.End < event.Start:
		return param.Bad("end", "it is before the start")
	}
	entry["start_time"], entry["summary"], entry["description"] = jsonfile.Integer(event.Start), event.Summary, event.Description
	entry["cluster"], entry["host_regex"] = cmp.Or(strings.TrimSpace(event.Cluster), "*"), cmp.Or(unlessAll(strings.TrimSpace(event.HostRegex)), ".*")
	if delete(entry, "end_time"); event.End != nil {
		entry["end_time"] = jsonfile.Integer(*event.End)
	}
	return nil
}

func (l eventList) find(ctx context.Context, id string) (Event, error) {
	i := slices.IndexFunc(l.events, func(event Event) bool { return event.ID == id })
	if i < 0 || hidesEvent(privacy.From(ctx), l.events[i]) {
		return Event{}, param.NotFound("id", "no stored event has the id %q", id)
	}
	return l.events[i], nil
}

func (e *Events) changeOne(ctx context.Context, id, revision string, change func(entries []any, event Event) ([]any, error)) error {
	return e.change(func(list eventList) ([]any, error) {
		event, err := list.find(ctx, id)
		if err != nil {
			return nil, err
		}
		if revision != "" && revision != event.Revision {
			return nil, param.Refuse(http.StatusConflict, "someone else has changed this event; load it again")
		}
		return change(list.entries, event)
	})
}

func (e *Events) read() (eventList, error) {
	list, err := e.files.Read(eventsFile)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return list, param.Refuse(http.StatusConflict, "%s cannot be read, so it is left alone: %v; mend or remove it", eventsFile, err)
	}
	return list, nil
}

func (e *Events) change(change func(eventList) ([]any, error)) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	list, err := e.read()
	if err != nil {
		return err
	}
	list.entries = slices.Clone(list.entries)
	entries, err := change(list)
	if err != nil {
		return err
	}
	return unsaved(e.files.Write(eventsFile, entries))
}
