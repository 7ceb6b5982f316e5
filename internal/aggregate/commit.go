package aggregate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/model"
	fetch "github.com/ganglion/ganglion/internal/source"
)

const (
	// gridStep is the step of the whole grid's sums, as in stock.
	gridStep = 15
	// unlistedFor is how long a cluster stays after its source stops listing it.
	unlistedFor = 3600
	// maxUnlisted is how many such clusters one source may leave, as its names may never repeat.
	maxUnlisted = 1000
	// returnWithin is how long, after gmetad starts, a cluster's hosts get to be listed: until they would be down.
	returnWithin = 80
)

// commit makes a poll, good or failed, part of the grid. It returns why it failed.
func (a *Aggregator) commit(s *source, result poll) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.commitLocked(s, result)
}

func (a *Aggregator) commitLocked(s *source, result poll) error {
	if s.removed {
		return nil
	}
	if result.err == nil {
		if err := a.makeRoom(s, result.document, result.uptime); err != nil {
			s.scanner.Forget()
			result.document, result.err = nil, errors.New(fetch.Plainly(err))
		}
	}
	if s.status.Since == 0 {
		a.unasked--
	}
	if !result.preview {
		a.counters.countPoll(result)
	}
	refusedBefore := a.counters.refused.Load()
	if result.err == nil {
		for _, p := range s.parts {
			p.silent = false
		}
		for _, report := range reportsIn(result.document, a.settings.Flatten, result.time) {
			a.accept(s, report, result)
		}
		a.chargeLeftovers(s)
		a.memory.noteAnswer(s.status.Label, result.time)
	}
	a.setAsideUnlisted(s, result)
	a.recorder.commit()
	a.updateStatus(s, result, a.counters.refused.Load()-refusedBefore)
	a.publish(s)
	if result.err == nil && len(a.linked) == 0 {
		a.recordGrid(result.time, a.shortestStep)
	}
	return result.err
}

// accept merges what one source says of one cluster or child grid.
func (a *Aggregator) accept(s *source, report report, result poll) {
	p := a.partFor(s, report.Name)
	if p == nil {
		return
	}
	if p.silent = report.silent; p.silent && p.share != nil {
		return
	}
	if p.isGrid != report.isGrid {
		a.dropHosts(p, func(*host) bool { return true })
	}
	p.heading, p.listed, p.reachable, p.polled = report.heading, !p.silent, true, result.time
	taken := p.clock.sample(report.heading, result, s.status.Step)
	a.checkOwnClock(p, result.time)

	a.recorder.begin(report.Name, taken)
	for name := range report.awaited {
		p.totals.await(name)
	}
	a.mergeHosts(p, report.hosts, taken)
	p.addRelayed(report.summaries, taken)
	a.expectHosts(p, result.time)
	a.renewShare(p)
	if taken.isNew && p.leads() && !a.backfilling {
		sums := p.group.summary()
		a.reviewGroup(p.group, sums, result.time)
		if !sums.Lacking {
			p.group.expected = 0
			a.memory.noteHosts(report.Name, p.group.hostsUp(), result.time)
		}
		if !a.starting(result) {
			a.recorder.census(p, sums)
			a.recorder.summary(&p.group.history, sums.Metrics)
		}
	}
}

// starting reports whether a source that has yet to answer its first poll may
// still prove to hold part of any cluster.
func (a *Aggregator) starting(result poll) bool {
	return a.unasked > 0 && result.uptime < int64(fetch.ConnectTimeout/time.Second)
}

// expectHosts keeps a cluster's sums unknown after a start, until it lists the hosts that were up
// before. Its gmond may have restarted too, or one of its sources may not be answering.
func (a *Aggregator) expectHosts(p *part, now int64) {
	g := p.group
	if g.expectedBy == 0 {
		g.expected, g.expectedBy = a.memory.hostsUp(g.name), now+returnWithin
	}
	if max(now-g.expectedBy, g.expectedBy-returnWithin-maxSkew-now) >= 0 {
		g.expected = 0
	}
}

// partFor finds or makes the source's part in the named group. It returns nil
// if there is no room for another.
func (a *Aggregator) partFor(s *source, name string) *part {
	at, found := slices.BinarySearchFunc(a.groups, name, func(g *group, name string) int { return strings.Compare(g.name, name) })
	a.viewMu.Lock()
	defer a.viewMu.Unlock()
	if !found {
		if !a.admit(&a.counters.hosts, a.settings.Limits.Hosts, len(a.groups)) {
			return nil
		}
		a.groups = slices.Insert(a.groups, at, &group{name: name, byKey: map[string]*host{}})
	}
	g := a.groups[at]
	for i := range min(len(g.parts), len(s.parts)) { // A part would be in both lists, of which one may be long.
		if p := g.parts[i]; p.source == s {
			return p
		} else if p = s.parts[i]; p.group == g {
			return p
		}
	}
	p := &part{group: g, source: s}
	// A linked part comes first, so that it leads.
	g.parts, s.parts = slices.Insert(g.parts, len(g.parts)*oneIf(!p.isLinked()), p), append(s.parts, p)
	return p
}

// setAsideUnlisted marks what the source used to report, and now did not, as unreachable.
func (a *Aggregator) setAsideUnlisted(s *source, result poll) {
	unlisted := 0
	for _, p := range s.parts {
		unlisted += oneIf(!p.listed && !p.silent)
	}
	a.dropParts(s, func(p *part) bool {
		if p.listed || p.silent || result.err != nil || result.time-p.polled <= unlistedFor && unlisted <= maxUnlisted {
			return false
		}
		unlisted--
		return true
	})
	for _, p := range s.parts {
		switch {
		case p.listed:
			p.listed = false
		case p.reachable:
			p.reachable = false
			p.summary.Awaited = p.summary.Names()
			a.endPart(p)
			a.renewShare(p)
			if len(p.group.parts) == 1 {
				a.setTroubles(p.group.name, nil, result.time)
			}
		}
	}
}

// endPart ends the series of a part that can no longer be reached.
func (a *Aggregator) endPart(p *part) {
	for _, h := range p.hosts {
		a.recorder.endHost(h)
	}
	if !slices.ContainsFunc(p.group.parts, func(other *part) bool { return other.reachable }) {
		a.recorder.endSummary(p.group)
	}
}

// dropParts takes some of a source's parts out of the grid, in one pass however many they are.
func (a *Aggregator) dropParts(s *source, gone func(*part) bool) {
	var dropped []*part
	s.parts = slices.DeleteFunc(s.parts, func(p *part) bool {
		if !gone(p) {
			return false
		}
		dropped, s.footprint.traces = append(dropped, p), s.footprint.traces+traceCost
		a.dropHosts(p, func(*host) bool { return true })
		if g := p.group; len(g.parts) == 1 {
			a.recorder.endSummary(g)
			a.setTroubles(g.name, nil, 0)
			a.memory.noteHosts(g.name, 0, p.polled)
		}
		return true
	})
	if dropped == nil {
		return
	}
	a.viewMu.Lock()
	defer a.viewMu.Unlock()
	for _, p := range dropped {
		p.group.parts, p.group.form = slices.DeleteFunc(p.group.parts, func(other *part) bool { return other == p }), nil
	}
	a.groups = slices.DeleteFunc(a.groups, func(g *group) bool { return len(g.parts) == 0 })
}

func (a *Aggregator) updateStatus(s *source, result poll, refused int64) {
	before := s.status
	s.amend(func(status *model.Source) {
		if reachable := result.err == nil; reachable != status.Reachable || status.Since == 0 {
			status.Reachable, status.Since = reachable, result.time
		}
		if result.err != nil {
			status.Error = result.err.Error()
			return
		}
		status.Error, status.Address, status.Polled, status.Seconds = "", result.address, result.time, result.took.Seconds()
		status.Warnings = s.warnings(result, refused)
	})

	log := a.options.Log
	if result.err != nil && s.status.Error != before.Error {
		log.Warn("cannot poll data source", "source", before.Label, "error", result.err)
	} else if result.err == nil && !before.Reachable {
		log.Info("polling data source", "source", before.Label, "address", result.address)
	}
	for _, warning := range s.status.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			log.Warn("data source needs attention", "source", before.Label, "why", warning)
		}
	}
}

func (s *source) warnings(result poll, refused int64) []string {
	const maxWarnings = 30
	warnings := result.document.Warnings
	if more := result.document.Faults - len(warnings); more > 0 {
		warnings = append(warnings, fmt.Sprintf("%d more elements were not well formed", more))
	}
	if refused > 0 {
		warnings = append(warnings, fmt.Sprintf("%d new hosts or metrics were refused; raise max_hosts or max_series in gmetad.conf", refused))
	}
	for _, p := range s.parts {
		if len(warnings) >= maxWarnings {
			break
		}
		if p.silent {
			warnings = append(warnings, fmt.Sprintf("it no longer hears from %.100q; see that gmetad's own status", p.group.name))
		} else if p.reachable && p.clock.wrong {
			warnings = append(warnings, fmt.Sprintf("the clock of %.100q is over a minute off, so its history is timed by gmetad's", p.group.name))
		}
	}
	return append(warnings, unwatchedWarnings(s.status.Unwatched)...)
}

// recordGrid keeps the whole grid's summary, if about interval seconds have passed.
func (a *Aggregator) recordGrid(now, interval int64) {
	// The total would dip for want of a source that has not been asked yet.
	if since := now - a.grid.latest; a.unasked > 0 || since > -maxClockLead && since < max(interval-1, 1) {
		return
	}
	grid := a.Grid()
	a.reviewGrid(grid, now)
	a.recorder.begin("", sampling{moment: moment{now: now, time: now}, step: gridStep, isNew: true})
	a.recorder.summary(&a.grid, grid.Summary.Metrics)
	a.recorder.commit()
}

// bridgeGrid repeats the grid's summary between polls that are further apart than its files allow.
func (a *Aggregator) bridgeGrid(now int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.linked) == 0 {
		a.recordGrid(now, model.HeartbeatSteps*gridStep/2)
	}
}
