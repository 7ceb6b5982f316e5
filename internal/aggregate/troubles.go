package aggregate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// maxComplaints is how many troubles with its senders one cluster may list.
const maxComplaints = 10

// complain notes a trouble with a sender, in the poll being committed.
func (p *part) complain(message string) {
	if len(p.complaints) < maxComplaints {
		p.complaints = append(p.complaints, message)
	}
}

// reviewGroup lists what is wrong with a cluster's senders, given its summary.
func (a *Aggregator) reviewGroup(g *group, sums model.Summary, now int64) {
	var messages []string
	for _, p := range g.parts {
		if p.reachable {
			messages = append(messages, p.complaints...)
		}
	}
	messages = append(messages, unlike(sums, fmt.Sprintf("%.100q", g.name), func(visit func(string, *model.Descriptor), name string) {
		for _, p := range g.parts {
			for _, h := range p.hosts {
				if metric, found := h.Metric(name); found && h.Up && !metric.Stale && metric.Numeric() {
					visit(h.Name, metric.Descriptor)
				}
			}
		}
	})...)
	a.setTroubles(g.name, messages, now)
}

func (a *Aggregator) reviewGrid(grid *model.Grid, now int64) {
	a.setTroubles("", unlike(grid.Summary, "the grid", func(visit func(string, *model.Descriptor), name string) {
		for part := range grid.Parts() {
			if sum, found := part.Summary.Metric(name); found && part.Reachable {
				visit(part.Name, sum.Descriptor)
			}
		}
	}), now)
}

// unlike names the senders that a summary leaves out. senders visits each one of a metric.
func unlike(sums model.Summary, whose string, senders func(visit func(string, *model.Descriptor), metric string)) (messages []string) {
	const named = 5
	for _, name := range sums.Unlike[:min(len(sums.Unlike), maxComplaints)] {
		sum, found := sums.Metric(name)
		if !found {
			continue
		}
		var odd []string
		var example *model.Descriptor
		senders(func(sender string, d *model.Descriptor) {
			if _, alike := summary.Factor(d, sum.Descriptor); !alike {
				odd, example = append(odd, fmt.Sprintf("%.100q", sender)), cmp.Or(example, d)
			}
		}, name)
		if len(odd) > named {
			odd = append(odd[:named], fmt.Sprintf("and %d more", len(odd)-named))
		}
		if example != nil {
			messages = append(messages, fmt.Sprintf("The sum of %.100q over %s leaves out %s, where it is %s. Make the senders agree.",
				name, whose, strings.Join(odd, ", "), contrast(example, sum.Descriptor)))
		}
	}
	return messages
}

// contrast says why a metric does not belong in a sum.
func contrast(odd, sum *model.Descriptor) string {
	if odd.Slope.IsRate() != sum.Slope.IsRate() {
		return fmt.Sprintf("sent with slope %s and not %s", odd.Slope, sum.Slope)
	}
	return fmt.Sprintf("measured in %.40q and not in %.40q", strings.TrimSpace(odd.Units), strings.TrimSpace(sum.Units))
}

// setTroubles replaces those of a cluster, or with no name of the grid, and logs the new ones.
func (a *Aggregator) setTroubles(cluster string, messages []string, now int64) {
	before := a.troubles[cluster]
	if len(before) == 0 && len(messages) == 0 {
		return
	}
	var troubles []model.Trouble
	for _, message := range messages[:min(len(messages), maxComplaints)] {
		trouble := model.Trouble{Part: "senders", Message: message, Since: now}
		if i := slices.IndexFunc(before, func(t model.Trouble) bool { return t.Message == message }); i >= 0 {
			trouble = before[i]
		} else {
			a.options.Log.Warn("a sender needs attention", "why", message)
		}
		troubles = append(troubles, trouble)
	}
	a.viewMu.Lock()
	defer a.viewMu.Unlock()
	if a.troubles[cluster] = troubles; troubles == nil {
		delete(a.troubles, cluster)
	}
}

// Troubles names the senders whose values cannot be taken as they stand.
func (a *Aggregator) Troubles() (all []model.Trouble) {
	a.viewMu.Lock()
	defer a.viewMu.Unlock()
	for _, cluster := range slices.Sorted(maps.Keys(a.troubles)) {
		all = append(all, a.troubles[cluster]...)
	}
	return all
}
