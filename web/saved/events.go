package saved

import (
	"cmp"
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
)

const (
	eventsFile = "events.json"
	colorsFile = "event_color.json"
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
		Cluster: unlessAll(entry.Text("cluster")), HostRegex: unlessAll(entry.Text("host_regex")), Stored: entry,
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

// Between returns the events that touch a span of time, and what is wrong with the files.
func (e *Events) Between(from, to int64) (events []Event, broken []jsonfile.Broken) {
	list, listErr := e.files.Read(eventsFile)
	colors, colorsErr := e.colors.Read(colorsFile)
	for _, event := range list.events {
		if event.Start <= to && *cmp.Or(event.End, &event.Start) >= from {
			event.Color = colors[event.Summary]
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
			pattern, _ := param.Compile(event.HostRegex) // an event is never hidden by a fault in its pattern
			matches = slices.ContainsFunc(names, pattern.Match)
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

// Edit changes a stored event by the given function.
func (e *Events) Edit(id string, edit func(Event) Event) (Event, error) {
	var entry jsonfile.Object
	err := e.changeOne(id, func(entries []any, event Event) ([]any, error) {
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
func (e *Events) Delete(id string) error {
	return e.changeOne(id, func(entries []any, event Event) ([]any, error) {
		return slices.Delete(entries, event.number, event.number+1), nil
	})
}

func fill(entry jsonfile.Object, event Event) error {
	if _, err := param.Compile(unlessAll(event.HostRegex)); err != nil {
		return param.Bad("host_regex", "%v", err)
	}
	switch {
	case strings.TrimSpace(event.Summary) == "":
		return param.Bad("summary", "it is required")
	case !param.ValidTime(event.Start):
		return param.Bad("start", "give it in Unix seconds")
	case event.End != nil && (*event.End < event.Start || !param.ValidTime(*event.End)):
		return param.Bad("end", "give it in Unix seconds, and not before the start")
	}
	entry["start_time"], entry["summary"], entry["description"] = jsonfile.Integer(event.Start), event.Summary, event.Description
	entry["cluster"], entry["host_regex"] = cmp.Or(event.Cluster, "*"), cmp.Or(unlessAll(event.HostRegex), ".*")
	if delete(entry, "end_time"); event.End != nil {
		entry["end_time"] = jsonfile.Integer(*event.End)
	}
	return nil
}

func (e *Events) changeOne(id string, change func(entries []any, event Event) ([]any, error)) error {
	return e.change(func(list eventList) ([]any, error) {
		i := slices.IndexFunc(list.events, func(event Event) bool { return event.ID == id })
		if i < 0 {
			return nil, param.NotFound("id", "no stored event has the id %q", id)
		}
		return change(list.entries, list.events[i])
	})
}

func (e *Events) change(change func(eventList) ([]any, error)) error {
	e.writing.Lock()
	defer e.writing.Unlock()
	list, err := e.files.Read(eventsFile)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return param.Refuse(http.StatusConflict, "%s cannot be read, so it is left alone: %v; mend or remove it", eventsFile, err)
	}
	list.entries = slices.Clone(list.entries)
	entries, err := change(list)
	if err != nil {
		return err
	}
	return unsaved(e.files.Write(eventsFile, entries))
}
