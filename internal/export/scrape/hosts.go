package scrape

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// A cluster whose poll hangs is not yet unreachable, but its values are stale
// after this many intervals and this many seconds.
const (
	staleAfterPolls   = 4
	staleAfterSeconds = 60
)

// index arranges a snapshot by metric, as the format wants a family's lines together.
type index struct {
	grid     *model.Grid
	hosts    []host
	families map[string]*family
}

type host struct {
	name       string
	labels     []byte // not closed
	metrics    []model.Metric
	staleAfter int64
}

// family is the metrics that share a Prometheus name.
type family struct {
	kind, help string
	columns    []*column
}

// column is the hosts that share a descriptor.
type column struct {
	name    export.Name
	closing []byte // from the host's labels to the value; nil if that depends on the host
	cells   []cell
}

type cell struct{ host, metric uint32 }

// add doubles the room, as append's smaller steps would copy a large column often.
func (c *column) add(at cell) {
	if len(c.cells) == cap(c.cells) {
		c.cells = slices.Grow(c.cells, len(c.cells)+1)
	}
	c.cells = append(c.cells, at)
}

func newIndex(grid *model.Grid, foldHostCase bool) *index {
	x := &index{grid: grid, families: map[string]*family{}}
	columns := map[*model.Descriptor]*column{}
	for _, cluster := range grid.Clusters {
		if !cluster.Reachable {
			continue
		}
		staleAfter := cluster.Polled + max(staleAfterPolls*cluster.Step, staleAfterSeconds)
		for _, h := range cluster.Hosts {
			for i, metric := range h.Current() {
				c, known := columns[metric.Descriptor]
				if !known {
					c = x.newColumn(metric.Descriptor)
					columns[metric.Descriptor] = c
				}
				if c != nil && !metric.Stale {
					c.add(cell{uint32(len(x.hosts)), uint32(i)})
				}
			}
			name := export.HostLabel(h.Name, foldHostCase)
			labels := appendLabels(make([]byte, 0, 64), '{', export.ClusterLabel, cluster.Name, export.HostNameLabel, name)
			x.hosts = append(x.hosts, host{name, labels, h.Current(), staleAfter})
		}
	}
	return x
}

// newColumn returns nil for text.
func (x *index) newColumn(d *model.Descriptor) *column {
	if !d.Numeric() {
		return nil
	}
	name := export.NameOf(d.Name)
	c := &column{name: name}
	if !name.NeedsHost() {
		c.closing = appendClosing(nil, name)
	}

	f := x.families[name.Family]
	if f == nil {
		f = &family{kind: kindOf(d), help: helpOf(d)}
		x.families[name.Family] = f
	} else if f.kind != kindOf(d) {
		f.kind = untyped
	}
	f.columns = append(f.columns, c)
	return c
}

func appendClosing(out []byte, name export.Name) []byte {
	for _, label := range name.Labels {
		out = appendLabels(out, ',', label.Name, label.Value)
	}
	return append(out, "} "...)
}

// FamilyOf describes a host's metric.
func FamilyOf(d *model.Descriptor) Family {
	return Family{export.NameOf(d.Name).Family, kindOf(d), helpOf(d)}
}

// kindOf makes a derivative a gauge, since it may fall without having been reset.
func kindOf(d *model.Descriptor) string {
	switch {
	case d.Provisional:
		return untyped
	case d.Slope == model.SlopePositive:
		return counter
	}
	return gauge
}

func helpOf(d *model.Descriptor) string {
	help := cmp.Or(strings.TrimSpace(d.Lookup("DESC")), strings.TrimSpace(d.Lookup("TITLE")), "Ganglia metric "+model.BaseName(d.Name))
	if units := strings.TrimSpace(d.Units); units != "" {
		help += " (" + units + ")"
	}
	return help
}

func (x *index) write(p *page, now int64) {
	for _, name := range slices.Sorted(maps.Keys(x.families)) {
		if p.failed {
			return
		}
		f := x.families[name]
		p.family(name, f.kind, f.help)
		for _, c := range f.columns {
			x.writeColumn(p, c, now)
		}
	}
}

func (x *index) writeColumn(p *page, c *column, now int64) {
	for _, at := range c.cells {
		h := &x.hosts[at.host]
		metric := &h.metrics[at.metric]
		if now > h.staleAfter || model.Expired(now-metric.Updated, metric.DMax) {
			continue
		}
		line := append(append(p.begin(), h.labels...), c.closing...)
		if c.closing == nil {
			line = appendClosing(line, c.name.On(h.name))
		}
		if line, ok := export.AppendNumber(line, metric.Value); ok {
			p.end(line)
		}
	}
}
