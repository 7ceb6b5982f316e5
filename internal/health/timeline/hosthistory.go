package timeline

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
	"github.com/ganglion/ganglion/internal/hostlist"
)

const (
	mostEvents    = 2000
	mostHostLanes = 40
	// mostHostStrips is how many hosts are read to find those whose lanes are alike.
	mostHostStrips = 2000
	stripPoints    = 2000
)

// hostQuery selects a cluster or one host. It reads on past the range, since
// what happened near its end was learned later.
func (t *Tracker) hostQuery(r health.Range, host string) statelog.Query {
	_, last := t.hosts.Extent()
	query := statelog.Query{From: r.From, To: max(r.To, min(r.To+lateNews, last))}
	prefix, suffix := []byte(hostKey(r.Cluster, "")), []byte(separator+host)
	query.Match = func(key []byte) bool {
		return (r.Cluster == "" || bytes.HasPrefix(key, prefix)) &&
			(host == "" || bytes.HasSuffix(key, suffix) || bytes.HasSuffix(key, []byte(separator)))
	}
	return query
}

// eventScan turns changes into what happened to hosts, at the time that it did.
type eventScan func(health.HostEvent)

func (eventScan) Gap(_, _ int64) {}

func (emit eventScan) Change(c statelog.Change) {
	name, before, after := hostOf(c.Key), decodeHost(c.Old), decodeHost(c.New)
	if name.Host == "" || after.state == "" {
		return
	}
	event := func(time int64, kind string) {
		emit(health.HostEvent{Time: time, Cluster: name.Cluster, Host: name.Host, Kind: kind})
	}
	if at := after.rebootSince(before); at != 0 {
		event(at, health.HostRebooted)
	}
	switch {
	case after.state == health.Down && (before.state != health.Down || after.since != before.since):
		event(min(after.since, c.Time), health.HostWentDown)
	case after.state == health.Up && before.state == health.Down:
		event(c.Time, health.HostCameUp)
	}
}

// HostEvents returns when hosts went down, came up and rebooted, oldest first.
// An empty cluster or host means any. Of very many, it returns the latest.
func (t *Tracker) HostEvents(ctx context.Context, cluster, host string, from, to int64) ([]health.HostEvent, error) {
	events := latest[health.HostEvent]{limit: mostEvents, compare: func(a, b health.HostEvent) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Host, b.Host), cmp.Compare(b.Kind, a.Kind))
	}}
	asked := health.HostName{Cluster: cluster, Host: host}
	var err error
	for _, name := range append(t.FormerNames(asked), health.Rename{From: asked, Time: to}) {
		r := health.Range{From: from, To: to, Cluster: name.From.Cluster}
		err = cmp.Or(err, t.hosts.Scan(ctx, t.hostQuery(r, name.From.Host), eventScan(func(e health.HostEvent) {
			if name.From != asked {
				e.Cluster, e.Host = cluster, host
			}
			// A name that was given up and taken back is read once, as the one asked for.
			if e.Time >= from && e.Time < min(to, name.Time) && (name.From != asked || name.To == health.HostName{}) {
				events.add(e)
			}
		})))
	}
	return events.trim(), err
}

// latest keeps the greatest of any number of items, in bounded memory.
type latest[T any] struct {
	limit   int
	compare func(a, b T) int
	items   []T
	omitted int
}

func (l *latest[T]) add(item T) {
	if l.items = append(l.items, item); len(l.items) >= 4*l.limit {
		l.trim()
	}
}

func (l *latest[T]) trim() []T {
	slices.SortFunc(l.items, l.compare)
	extra := max(0, len(l.items)-l.limit)
	l.items, l.omitted = slices.Delete(l.items, 0, extra), l.omitted+extra
	return l.items
}

// HostSpans returns when a host was up, down and unseen. They leave out time
// before it was first seen.
func (t *Tracker) HostSpans(ctx context.Context, cluster, host string, from, to int64) ([]health.HostSpan, error) {
	r := t.recorded(health.Range{From: from, To: to, Cluster: cluster})
	asked, keys := health.HostName{Cluster: cluster, Host: host}, []string{hostKey(cluster, host)}
	former := t.FormerNames(asked)
	for _, rename := range former {
		keys = append(keys, hostKey(rename.From.Cluster, rename.From.Host))
	}
	lanes, err := t.stripsOf(ctx, r, (r.To-r.From)/stripPoints, keys)
	spans := map[health.HostName][]health.HostSpan{}
	for _, lane := range lanes {
		spans[lane.HostName] = lane.Spans
	}
	slices.Reverse(former)
	followRenames(spans, former)
	return append([]health.HostSpan{}, spans[asked]...), err
}

// hostLanes returns the lanes of the hosts that were most recently in trouble.
func (t *Tracker) hostLanes(ctx context.Context, r health.Range, resolution int64) (lanes []health.HostLane, more int, err error) {
	troubled := map[string]int64{}
	err = t.hosts.Scan(ctx, t.hostQuery(r, ""), eventScan(func(e health.HostEvent) {
		if e.Time < r.To && e.Kind != health.HostCameUp {
			troubled[hostKey(e.Cluster, e.Host)] = e.Time
		}
	}))
	if err != nil || len(troubled) == 0 {
		return []health.HostLane{}, 0, err
	}
	keys := slices.SortedFunc(maps.Keys(troubled), func(a, b string) int {
		return cmp.Or(cmp.Compare(troubled[b], troubled[a]), cmp.Compare(a, b))
	})
	lanes, err = t.stripsOf(ctx, r, resolution, keys[:min(len(keys), mostHostStrips)])
	lanes, more = mergeLanes(lanes, max(resolution, health.Together)), len(troubled)
	for i, lane := range lanes {
		slices.Sort(lane.Hosts)
		lanes[i].Host, lanes[i].HostList, more = lane.Hosts[0], hostlist.Fold(lane.Hosts), more-len(lane.Hosts)
	}
	slices.SortFunc(lanes, func(a, b health.HostLane) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Host, b.Host))
	})
	return lanes, more, err
}

// mergeLanes makes one lane of hosts that went down and came back together, as a
// rack does, and keeps the first mostHostLanes. A merged lane is down while any of its hosts is.
func mergeLanes(all []health.HostLane, slack int64) (merged []health.HostLane) {
	var firsts []health.HostLane
	for _, lane := range all {
		at := slices.IndexFunc(firsts, func(first health.HostLane) bool { return alike(first, lane, slack) })
		if at >= 0 {
			merged[at].Hosts = append(merged[at].Hosts, lane.Host)
			widen(merged[at].Spans, lane.Spans)
		} else if len(merged) < mostHostLanes {
			firsts = append(firsts, lane)
			lane.Hosts, lane.Spans = []string{lane.Host}, slices.Clone(lane.Spans)
			merged = append(merged, lane)
		}
	}
	return merged
}

// alike reports whether two hosts had the same spans and reboots, at about the same times.
func alike(a, b health.HostLane, slack int64) bool {
	if a.Cluster != b.Cluster || len(a.Spans) != len(b.Spans) {
		return false
	}
	widest := slack
	for i, x := range a.Spans {
		y, allowed := b.Spans[i], slack
		if i > 0 && a.Spans[i-1].State == health.Down {
			allowed = max(slack, returnSlack(x.Start-a.Spans[i-1].Start))
		}
		if widest = max(widest, allowed); x.State != y.State || !within(x.Start, y.Start, allowed) || x.Start >= y.End || y.Start >= x.End {
			return false
		}
	}
	return slices.EqualFunc(a.Reboots, b.Reboots, func(x, y int64) bool { return within(x, y, widest) })
}

// widen stretches the spans in which hosts were down to cover another host's.
func widen(spans, other []health.HostSpan) {
	for i := 1; i < len(spans); i++ {
		edge := spans[i].Start
		if spans[i].State == health.Down {
			edge = max(min(edge, other[i].Start), spans[i-1].Start)
		} else if spans[i-1].State == health.Down {
			edge = min(max(edge, other[i].Start), spans[i].End)
		}
		if spans[i-1].End == spans[i].Start {
			spans[i-1].End, spans[i].Start = edge, edge
		}
	}
}

func (t *Tracker) stripsOf(ctx context.Context, r health.Range, resolution int64, keys []string) ([]health.HostLane, error) {
	scan := stripScan{Range: r, strips: map[string]*hostStrip{}, unseen: map[string]bool{}}
	for _, key := range keys {
		scan.strips[key] = &hostStrip{strip: strip{resolution: resolution}, name: hostOf(key), until: r.From}
	}
	query := t.hostQuery(r, "")
	query.Match = func(key []byte) bool {
		return scan.strips[string(key)] != nil || bytes.HasSuffix(key, []byte(separator))
	}
	err := t.hosts.Scan(ctx, query, &scan)
	lanes := make([]health.HostLane, len(keys))
	for i, key := range keys {
		lanes[i] = scan.finish(scan.strips[key])
	}
	return lanes, err
}

type hostStrip struct {
	strip
	name    health.HostName
	record  hostRecord
	until   int64 // where its pieces end
	reboots []int64
}

type stripScan struct {
	health.Range
	strips map[string]*hostStrip
	unseen map[string]bool // by cluster
}

func (s *stripScan) extend(h *hostStrip, end int64, state health.Presence) {
	if end = min(end, s.To); end <= h.until {
		return
	}
	if s.unseen[h.name.Cluster] {
		state = health.Unseen
	}
	if h.record.state != "" {
		h.add(piece{start: h.until, end: end, gravity: slices.Index(presenceCodes(), state)})
	}
	h.until = end
}

func (s *stripScan) Change(c statelog.Change) {
	name, after := hostOf(c.Key), decodeHost(c.New)
	if name.Host == "" {
		for _, h := range s.strips {
			if h.name.Cluster == name.Cluster {
				s.extend(h, c.Time, h.record.state)
			}
		}
		s.unseen[name.Cluster] = after.state != health.Up
		return
	}
	h := s.strips[c.Key]
	changed := c.Time
	if after.state == health.Down && h.record.state == health.Up {
		changed = min(changed, after.since)
	}
	s.extend(h, changed, h.record.state)
	if at := after.rebootSince(h.record); at >= s.From && at < s.To && len(h.reboots) < stripPoints {
		h.reboots = append(h.reboots, at)
	}
	h.record = after
}

func (s *stripScan) Gap(start, end int64) {
	for _, h := range s.strips {
		s.extend(h, start, h.record.state)
		s.extend(h, end, health.Unseen)
	}
}

func (s *stripScan) finish(h *hostStrip) health.HostLane {
	s.extend(h, s.To, h.record.state)
	lane := health.HostLane{HostName: h.name, Spans: []health.HostSpan{}, Reboots: h.reboots}
	for _, p := range h.pieces {
		state := presenceCodes()[p.gravity]
		if n := len(lane.Spans); n > 0 && lane.Spans[n-1].State == state && lane.Spans[n-1].End == p.start {
			lane.Spans[n-1].End = p.end
		} else {
			lane.Spans = append(lane.Spans, health.HostSpan{Start: p.start, End: p.end, State: state})
		}
	}
	return lane
}
