// Package privacy keeps private clusters from those who may not see them.
//
// Each request carries a Viewer in its context. The frontend's sources are
// filtered by it before any handler reads them, so to a handler a hidden cluster
// does not exist. A context without a viewer sees no cluster at all.
package privacy

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// All stands for every user who is logged in, or every cluster without a rule of its own.
const All = "*"

// Rules give, for each private cluster or child grid, the users who may see it.
type Rules map[string][]string

// Viewer is what one request may see.
type Viewer struct {
	allowed    map[string]bool // by folded name, for the clusters that have a rule
	hidesRest  bool
	restricted bool
	named      []string    // the hidden clusters, as the rules spell them
	whole      *model.Grid // the snapshot that the request began with

	visible      func() *model.Grid
	privateNames func() names
}

// Viewer returns what a user, or "" for nobody, may see of a snapshot.
func (r Rules) Viewer(user string, grid *model.Grid) *Viewer {
	v := &Viewer{allowed: make(map[string]bool, len(r)), whole: grid}
	v.visible, v.privateNames = sync.OnceValue(func() *model.Grid { return v.Filter(grid) }), sync.OnceValue(v.listNames)
	for cluster, users := range r {
		allowed := user != "" && (slices.Contains(users, user) || slices.Contains(users, All))
		v.restricted = v.restricted || !allowed
		if cluster == All {
			v.hidesRest = !allowed
			continue
		}
		if !allowed {
			v.named = append(v.named, cluster)
		}
		// Stock files the history of "é" under "Ã©", which a request could name.
		for _, name := range []string{fold(cluster), fold(gxml.Latin1([]byte(cluster)))} {
			earlier, ruled := v.allowed[name]
			v.allowed[name] = allowed && (earlier || !ruled)
		}
	}
	return v
}

// fold ignores letter case, as some file systems do and as people do who type a rule.
func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

type viewerKey struct{}

// With returns a context that carries the viewer.
func With(ctx context.Context, v *Viewer) context.Context {
	return context.WithValue(ctx, viewerKey{}, v)
}

// From returns a context's viewer.
func From(ctx context.Context) *Viewer {
	if v, ok := ctx.Value(viewerKey{}).(*Viewer); ok {
		return v
	}
	return Rules{All: nil}.Viewer("", &model.Grid{})
}

// Restricted reports whether any cluster is kept from the viewer.
func (v *Viewer) Restricted() bool { return v.restricted }

// Hides reports whether a cluster or child grid is kept from the viewer.
func (v *Viewer) Hides(cluster string) bool {
	if !v.restricted || cluster == "" {
		return false
	}
	if allowed, ruled := v.allowed[fold(cluster)]; ruled {
		return !allowed
	}
	return v.hidesRest
}
