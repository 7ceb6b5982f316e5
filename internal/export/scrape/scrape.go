// Package scrape serves /metrics in Prometheus's text format: the hosts' current
// numbers, the health verdicts, and gmetad's report on itself.
//
// The page is streamed from immutable snapshots, so a slow scraper holds up nobody.
package scrape

import (
	"net/http"
	"sync"
	"time"
	"weak"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
)

// Handler is the page. Set its fields before use.
type Handler struct {
	Grid         func() *model.Grid
	Health       func() health.Report
	Status       func() model.Status
	FoldHostCase bool
	Memory       *budget.Budget

	mu sync.Mutex
	// latest lets scrapes of one snapshot share an index, without keeping it alive.
	latest weak.Pointer[index]
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "this path takes only GET", http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	if r.Method == http.MethodHead {
		return
	}
	p, index := newPage(w), h.index()
	defer h.Memory.ChargeIfSlow(index.grid.Footprint, func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Now()) })()
	Own{new(h.Status()), index.grid.Sources, h.Health(), h.FoldHostCase}.write(p)
	index.write(p, time.Now().Unix())
	p.flush()
}

func (h *Handler) index() *index {
	h.mu.Lock()
	defer h.mu.Unlock()
	grid, shared := h.Grid(), h.latest.Value()
	if shared == nil || shared.grid != grid {
		shared = newIndex(grid, h.FoldHostCase)
		h.latest = weak.Make(shared)
	}
	return shared
}
