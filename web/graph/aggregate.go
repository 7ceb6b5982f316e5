package graph

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/param"
)

// MaxSeries is the most series that one graph may hold.
const MaxSeries = 5000

func (a *Aggregate) wants(d *model.Descriptor) bool {
	return d.Numeric() && a.Metrics.Match(d.Name) && (a.Names == nil || slices.Contains(a.Names, d.Name))
}

type member struct {
	HostName
	*model.Descriptor
	ended bool // only history has it
}

func (m member) series() model.Series {
	return model.Series{Cluster: m.Cluster, Host: m.Host, Metric: m.Name}
}

// members lists the aggregate's series, by host and then metric.
func (a *Aggregate) members(ctx context.Context, grid *model.Grid, cluster string, window param.Window) (members []member, err error) {
	tooMany := param.Bad("hreg", "more than %d series match; narrow the host or metric pattern", MaxSeries)
	if len(a.Listed)*len(a.Names) > MaxSeries {
		return nil, tooMany
	}
	for _, host := range a.Listed {
		for _, name := range a.Names {
			members = append(members, member{host, Describe(grid, model.Series{Cluster: host.Cluster, Host: host.Host, Metric: name}), false})
		}
	}
	if a.Listed != nil {
		return members, nil
	}
	if err := a.Narrow(ctx, grid, cluster, window); err != nil {
		return nil, err
	}
	err = a.walk(ctx, grid, cluster, func(host HostName, metrics []*model.Descriptor, listed int) bool {
		for i, metric := range metrics {
			members = append(members, member{host, metric, i >= listed})
		}
		return len(members) <= MaxSeries
	})
	if len(members) > MaxSeries {
		return nil, tooMany
	}
	slices.SortFunc(members, func(x, y member) int {
		// Stock sorts "host|cluster", and scripts count on its order of columns.
		return cmp.Or(cmp.Compare(x.Host+"|", y.Host+"|"), cmp.Compare(x.Cluster, y.Cluster), a.rank(x.Name)-a.rank(y.Name), cmp.Compare(x.Name, y.Name))
	})
	return members, err
}

// rank orders metrics by the first pattern that they match, if that was asked for.
func (a *Aggregate) rank(metric string) int {
	if !a.patternOrder {
		return 0
	}
	return slices.IndexFunc(a.Metrics, func(re *regexp.Regexp) bool { return re.MatchString(metric) })
}

// withoutEnded leaves out the series that had ended before a window, unless there are no others.
func withoutEnded(ctx context.Context, history model.History, members []member, window param.Window) ([]member, error) {
	var ended []model.Series
	for _, m := range members {
		if m.ended {
			ended = append(ended, m.series())
		}
	}
	table, err := Fetch(ctx, history, ended, window.Divided(), 1)
	if err != nil {
		return nil, err
	}
	var kept []member
	for _, m := range members {
		if !m.ended || Known(Latest(table.Values[0])) {
			kept = append(kept, m)
		}
		if m.ended {
			table.Values = table.Values[1:]
		}
	}
	if kept == nil {
		return members, nil
	}
	return kept, nil
}

func (a *Aggregate) define(members []member, asStored bool) *definition {
	var names []string
	clusterOf, namesakes := map[string]string{}, map[string]bool{}
	for _, m := range members {
		names = append(names, m.Name)
		if other, seen := clusterOf[m.Host]; seen && other != m.Cluster {
			namesakes[m.Host] = true
		}
		clusterOf[m.Host] = m.Cluster
	}
	slices.Sort(names)
	names = slices.Compact(names)
	d := &definition{Look: newLook(listTitle(names), ""), scale: a.scale, percent: a.kind == "percent", total: a.total, asStored: asStored}
	nameOf := model.DisplayName
	if f := familyOf(names); f != nil {
		d.Title, nameOf = f.base, f.legend
		slices.SortStableFunc(members, func(x, y member) int {
			return cmp.Or(cmp.Compare(x.Host+"|", y.Host+"|"), cmp.Compare(x.Cluster, y.Cluster), f.compare(x.Name, y.Name))
		})
	}
	style := Stack
	if a.kind == "line" {
		style = Line
	}
	for i, m := range members {
		label := m.Host
		if namesakes[m.Host] {
			label += " (" + m.Cluster + ")"
		}
		if a.hideHosts {
			label = nameOf(m.Name)
		} else if len(names) > 1 {
			label += " " + nameOf(m.Name)
		}
		d.traces = append(d.traces, trace{
			label: label, style: style, color: palette[i%len(palette)], width: a.width,
			cluster: m.Cluster, host: m.Host, metric: m.Name, units: units.OfHistory(m.Descriptor),
		})
	}
	d.settleUnits(asStored)
	return d
}

// settleUnits gives an aggregate the unit that its traces share, or converts them
// to one. Those that measure different things keep their own, and are not added up.
func (d *definition) settleUnits(asStored bool) {
	if len(d.traces) == 0 {
		return
	}
	first := d.traces[0].units
	same, unlike := true, -1
	for i, t := range d.traces {
		factor, like := units.Convert(t.units, first)
		if same = same && like && factor == 1; !like && unlike < 0 {
			unlike = i
		}
	}
	adds := d.total || d.traces[0].style == Stack
	d.converted = !same && (adds || !asStored)
	for i := range d.traces {
		t := &d.traces[i]
		switch unit := units.Parse(t.units); {
		case same:
			d.Units, t.units = first, ""
		case !d.converted:
			t.units = ""
		case unlike < 0:
			d.Units, t.factor = unit.Base()
			t.units = ""
		default:
			t.units, t.factor = unit.Base()
			t.style = Line
		}
		if cmp.Or(d.scale, 1) != 1 {
			d.Units, t.units = "", ""
		}
	}
	if unlike >= 0 && adds {
		d.percent, d.total = false, false
		d.warning = fmt.Sprintf("Not added up: %s and %s have different units.", d.traces[0].label, d.traces[unlike].label)
	}
}

func listTitle(metrics []string) string {
	var names []string
	for _, metric := range metrics {
		names = append(names, model.DisplayName(metric))
	}
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:2], ", "), len(names)-2)
	}
	return cmp.Or(strings.Join(names, ", "), "Aggregate")
}
