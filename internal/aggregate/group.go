package aggregate

import (
	"slices"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/summary"
)

// group is a cluster or a child grid. Several sources may report under one
// name, as when each host is its own data_source; each is then a part of it.
type group struct {
	name    string
	parts   []*part // changed under viewMu too
	byKey   map[string]*host
	history summaryHistory
	fadedAt int64
	// expected is how many hosts were up before gmetad started, until they have had time to be listed.
	expected   int
	expectedBy int64
	form       func() form // nil after a change; viewMu guards it
}

// part is one source's share of a group.
type part struct {
	group  *group
	source *source
	share  *share // its latest snapshot
	shown  *share // the one that is published; viewMu guards it
	// hosts are those taken from this source, sorted by name. A child grid's are
	// followed only for its sums, and are neither shown nor stored.
	hosts []*host
	heading
	clock     clock
	polled    int64
	reachable bool
	silent    bool // the child gmetad that lists it cannot reach it
	listed    bool // in the poll being committed

	totals totals
	// summary counts only the hosts that the part does not show.
	summary    model.Summary
	relayed    map[relayedKey]*counter
	complaints []string
}

// leads reports whether the part's polls time its group's summary history.
func (p *part) leads() bool {
	return p.group.parts[slices.IndexFunc(p.group.parts, func(other *part) bool { return other.reachable })] == p
}

func (g *group) hostsUp() (up int) {
	for _, p := range g.parts {
		shown, _ := countHosts(p.share.hosts)
		up += shown + p.summary.Up
	}
	return up
}

// relayedKey names a counter's total that was added up elsewhere. Without the
// hosts behind it, its rate can be told only while their number stays the same.
type relayedKey struct {
	path  string
	kind  summary.Kind
	hosts int
}

// addRelayed adds sums that were made elsewhere to the part's own.
func (p *part) addRelayed(summaries []relayedSummary, taken sampling) {
	before := p.relayed
	p.relayed = nil
	for _, relayed := range summaries {
		p.summary.Up += relayed.Up
		p.summary.Down += relayed.Down
		for _, sum := range relayed.Metrics {
			if sum.Slope.IsRate() && !sum.Vouched {
				key := relayedKey{relayed.path, summary.KindOf(sum.Descriptor), sum.Num}
				c := p.followRelayed(key, before[key])
				// Its maker's clock tells a new total from one that is only repeated.
				next := reading{text: sum.Text(), sent: relayed.localTime, mistimed: taken.stepped || relayed.localTime < c.last.sent}
				c.observe(next, sum.Slope, max(model.HeartbeatSteps*taken.step, patience(sum.Descriptor, nil)))
				rate, rated := c.rate()
				sum.Rate, sum.Rated, sum.Partial = rate, sum.Num, !rated
			}
			p.summary.Metrics = append(p.summary.Metrics, sum)
		}
	}
}

func (p *part) followRelayed(key relayedKey, c *counter) *counter {
	if c == nil {
		c = new(counter)
	}
	if p.relayed == nil {
		p.relayed = map[relayedKey]*counter{}
	}
	p.relayed[key] = c
	return c
}
