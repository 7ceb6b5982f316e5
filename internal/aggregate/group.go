package aggregate

import (
	"github.com/ganglion/ganglion/internal/model"
)

// group is a cluster or a child grid. Several sources may report under one
// name, as when each host is its own data_source; each is then a part of it.
type group struct {
	name    string
	parts   []*part
	byKey   map[string]*host
	history summaryHistory
	fadedAt int64
	form    func() form
}

// part is one source's share of a group.
type part struct {
	group  *group
	source *source
	share  *share  // its latest snapshot
	hosts  []*host // those taken from this source, sorted by name
	heading
	clock     clock
	polled    int64
	reachable bool
	listed    bool // in the poll being committed

	totals totals
	// summary counts hosts only if the part has none of its own to count.
	summary   model.Summary
	summaryAt int64
}

// lead returns the part whose polls time the group's summary history.
func (g *group) lead() *part {
	latest := g.parts[0]
	for _, p := range g.parts {
		if p.reachable {
			return p
		}
		if p.polled > latest.polled {
			latest = p
		}
	}
	return latest
}

// takeSummary adopts sums that were made elsewhere. Without the hosts behind
// them, a counter's rate can be told only while their number stays the same.
func (p *part) takeSummary(summary model.Summary, taken sampling) {
	before := counterSums(p.summary)
	seconds, joined := taken.since(p.summaryAt)
	for i := range summary.Metrics {
		sum := &summary.Metrics[i]
		if earlier := before[sum.Name]; joined && earlier.Num == sum.Num {
			if moved, ok := sum.Slope.Change(earlier.Text(), sum.Text()); ok {
				sum.Rate, sum.Rated = moved/seconds, sum.Num
			}
		}
	}
	p.summary, p.summaryAt = summary, taken.time
}

// keepRates gives the sums of a poll that repeats the last one that poll's rates.
func keepRates(summary, last model.Summary) {
	before := counterSums(last)
	for i := range summary.Metrics {
		sum := &summary.Metrics[i]
		sum.Rate, sum.Rated = before[sum.Name].Rate, before[sum.Name].Rated
	}
}

func counterSums(summary model.Summary) map[string]model.Sum {
	byName := map[string]model.Sum{}
	for _, sum := range summary.Metrics {
		if sum.Slope.IsRate() {
			byName[sum.Name] = sum
		}
	}
	return byName
}
