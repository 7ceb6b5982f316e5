package legacy

import (
	"cmp"
	"math"

	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/saved"
)

func (f *Frontend) views(c *endpoint.Call) (any, error) {
	q := c.Query
	q.Required("action")
	action := q.Choice("action", "list", "get", "create_view", "delete_view", "add_to_view")
	if action == "list" {
		views, _ := f.Views.List(c.Context())
		names := make([]string, len(views))
		for i, view := range views {
			names[i] = view.Name
		}
		return ok(names), nil
	}
	name := q.Required("view_name")
	if action == "get" {
		view, missing := f.Views.Get(c.Context(), name)
		return ok(view.Content), missing
	}
	return f.Run.Editing(func(c *endpoint.Call) (any, error) { return f.changeView(c, action, name) })(c)
}

func (f *Frontend) changeView(c *endpoint.Call, action, name string) (any, error) {
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	switch action {
	case "create_view":
		_, err := f.Views.Create(name)
		return ok("View has been created successfully."), err
	case "delete_view":
		return ok("View has been successfully removed."), f.Views.Delete(c.Context(), name, "")
	}
	_, missing := f.Views.Get(c.Context(), name)
	item, err := f.viewItem(c)
	if err = cmp.Or(missing, err); err == nil {
		_, err = f.Views.Add(c.Context(), name, item, false)
	}
	return ok("View has been updated successfully."), err
}

func (f *Frontend) viewItem(c *endpoint.Call) (jsonfile.Object, error) {
	q := c.Query
	if q.Has("aggregate") {
		request(q)
		return f.Views.NewItem(c.Context(), q)
	}
	item := jsonfile.Object{"hostname": q.Required("host_name")}
	if q.Text("type") == "metric" {
		item["metric"] = q.Required("metric_name")
	} else {
		item["graph"] = q.Required("metric_name")
	}
	for _, key := range []string{"title", "vertical_label"} {
		if text := q.Text(key); text != "" {
			item[key] = text
		}
	}
	return item, q.Err()
}

func (f *Frontend) events(c *endpoint.Call) (any, error) {
	q := c.Query
	q.Required("action")
	action := q.Choice("action", "list", "add", "edit", "delete", "remove")
	if action == "list" {
		return f.storedEvents(c, 0, math.MaxInt64), nil
	}
	return f.Run.Editing(func(c *endpoint.Call) (any, error) { return f.changeEvent(c, action) })(c)
}

func (f *Frontend) changeEvent(c *endpoint.Call, action string) (any, error) {
	q := c.Query
	required := []string{"event_id"}
	if action == "add" {
		required = []string{"start_time", "summary"}
	}
	for _, name := range required {
		q.Required(name)
	}
	event := withFields(c, saved.Event{})
	if err := q.Err(); err != nil {
		return nil, err
	}
	switch action {
	case "add":
		added, err := f.Events.Add(event)
		return map[string]string{"status": "ok", "event_id": added.ID}, err
	case "edit":
		_, err := f.Events.Edit(c.Context(), q.Text("event_id"), "", func(old saved.Event) saved.Event { return withFields(c, old) })
		return ok("The event has been changed."), err
	}
	return ok("The event has been removed."), f.Events.Delete(c.Context(), q.Text("event_id"), "")
}

// withFields returns the event with whatever the request sets.
func withFields(c *endpoint.Call, event saved.Event) saved.Event {
	q := c.Query
	now := c.Now.In(q.Zone())
	event.Start = q.Time("start_time", now, event.Start)
	if q.Text("end_time") != "" {
		event.End = new(q.Time("end_time", now, 0))
	}
	for name, field := range map[string]*string{
		"summary": &event.Summary, "description": &event.Description, "cluster": &event.Cluster, "host_regex": &event.HostRegex,
	} {
		if q.Has(name) {
			*field = q.Text(name)
		}
	}
	return event
}

func (f *Frontend) overlayEvents(c *endpoint.Call) (any, error) {
	return f.storedEvents(c, c.Query.Time("start", c.Now, 0), c.Query.Time("end", c.Now, math.MaxInt64)), nil
}

func (f *Frontend) storedEvents(c *endpoint.Call, from, to int64) []jsonfile.Object {
	events, _ := f.Events.Between(c.Context(), from, to)
	entries := make([]jsonfile.Object, len(events))
	for i, event := range events {
		entries[i] = event.Stored
	}
	return entries
}
