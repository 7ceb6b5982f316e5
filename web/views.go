package web

import (
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/saved"
)

func (s *Server) listViews(c *endpoint.Call) (any, error) {
	views, broken := s.views.List(c.Context())
	list := make([]map[string]any, len(views))
	for i, view := range views {
		list[i] = map[string]any{"name": view.Name, "parent": view.Content.Text("parent"), "items": len(view.Items())}
	}
	return map[string]any{"views": list, "broken": orEmpty(broken)}, nil
}

// withView runs an action on the view that vn names, and answers with the result.
func withView(c *endpoint.Call, action func(name string) (saved.View, error)) (any, error) {
	name := c.Query.Required("vn")
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	view, err := action(name)
	if err != nil {
		return nil, err
	}
	return map[string]any{
		"name": view.Name, "parent": view.Content.Text("parent"), "revision": view.Revision(),
		"size": view.Content.Text("default_size"), "common_y_axis": view.Content.Flag("common_y_axis"), "graphs": view.Panels(c.Grid),
	}, nil
}

func (s *Server) getView(c *endpoint.Call) (any, error) {
	return withView(c, func(name string) (saved.View, error) { return s.views.Get(c.Context(), name) })
}

func (s *Server) createView(c *endpoint.Call) (any, error) { return withView(c, s.views.Create) }

func (s *Server) editView(c *endpoint.Call) (any, error) {
	var edit saved.Edit
	if err := c.Decode(&edit); err != nil {
		return nil, err
	}
	return withView(c, func(name string) (saved.View, error) { return s.views.Edit(c.Context(), name, edit) })
}

func (s *Server) addToView(c *endpoint.Call) (any, error) {
	var body struct {
		Query    string `json:"query"`
		Existing bool   `json:"existing"`
	}
	if err := c.Decode(&body); err != nil {
		return nil, err
	}
	item, err := s.views.NewItem(c.Context(), param.Parse(body.Query))
	if err != nil {
		return nil, err
	}
	return withView(c, func(name string) (saved.View, error) { return s.views.Add(c.Context(), name, item, !body.Existing) })
}

func (s *Server) deleteView(c *endpoint.Call) (any, error) {
	name := c.Query.Required("vn")
	if err := c.Query.Err(); err != nil {
		return nil, err
	}
	return nil, s.views.Delete(c.Context(), name, c.Query.Text("revision"))
}
