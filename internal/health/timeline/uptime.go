package timeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
)

// Uptime returns when each host and grid system was serving, to the second.
func (t *Tracker) Uptime(ctx context.Context, r health.Range) (health.Uptime, error) {
	uptime := health.Uptime{Hosts: map[health.HostName][]health.HostSpan{}}
	if r = t.recorded(r); r.From == r.To {
		return uptime, nil
	}
	// Hosts of every cluster are read, as one may have moved into the range's.
	hosts := everyHostScan{stripScan{Range: r, strips: map[string]*hostStrip{}, unseen: map[string]bool{}}, map[string]*hostStrip{}}
	query := t.hostQuery(r, "")
	query.Match = nil
	if err := t.hosts.Scan(ctx, query, &hosts); err != nil {
		return uptime, err
	}
	for _, strips := range []map[string]*hostStrip{hosts.strips, hosts.clusters} {
		for _, h := range strips {
			uptime.Hosts[h.name] = hosts.finish(h).Spans
		}
	}
	followRenames(uptime.Hosts, t.currentRenames())
	maps.DeleteFunc(uptime.Hosts, func(name health.HostName, spans []health.HostSpan) bool {
		return len(spans) == 0 || r.Cluster != "" && name.Cluster != r.Cluster
	})

	scope, err := t.scope(ctx, r)
	if err != nil {
		return uptime, err
	}
	systems := systemScan{}
	if err := t.verdicts.Scan(ctx, verdictQuery(r, scope), systems); err != nil {
		return uptime, err
	}
	for _, s := range systems {
		if s.reach(r.To); len(s.Spans) > 0 {
			uptime.Systems = append(uptime.Systems, s.SystemUptime)
		}
	}
	slices.SortFunc(uptime.Systems, func(a, b health.SystemUptime) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Instance, b.Instance))
	})
	return uptime, nil
}

// everyHostScan gives a strip to each host and cluster that it meets.
type everyHostScan struct {
	stripScan
	clusters map[string]*hostStrip
}

func (s *everyHostScan) Change(c statelog.Change) {
	name, strips := hostOf(c.Key), s.strips
	if name.Host == "" {
		strips = s.clusters
	}
	h := strips[c.Key]
	if h == nil {
		h = &hostStrip{name: name, until: s.From}
		strips[c.Key] = h
	}
	if name.Host == "" {
		s.extend(h, c.Time, h.record.state)
		h.record = decodeHost(c.New)
	}
	s.stripScan.Change(c)
}

func (s *everyHostScan) Gap(start, end int64) {
	s.stripScan.Gap(start, end)
	for _, h := range s.clusters {
		s.extend(h, start, h.record.state)
		s.extend(h, end, health.Unseen)
	}
}

// systemScan follows the worst verdict of each system.
type systemScan map[health.Subject]*systemTrack

type systemTrack struct {
	health.SystemUptime
	until    int64
	verdicts map[string][]byte // by key
}

func (s systemScan) Change(c statelog.Change) {
	subject := subjectOf(c.Key)
	if subject.Kind != health.KindPartitions && subject.Kind != health.KindRaft {
		return
	}
	name := health.Subject{Cluster: subject.Cluster, Instance: subject.Instance}
	if s[name] == nil {
		s[name] = &systemTrack{SystemUptime: health.SystemUptime{Cluster: name.Cluster, Instance: name.Instance}, verdicts: map[string][]byte{}}
	}
	track := s[name]
	track.reach(c.Time)
	if track.verdicts[c.Key] = c.New; len(c.New) == 0 {
		delete(track.verdicts, c.Key)
	}
}

func (s systemScan) Gap(start, end int64) {
	for _, track := range s {
		track.reach(start)
		track.until = end
	}
}

// reach ends the present span. Time without a verdict has no span.
func (t *systemTrack) reach(time int64) {
	start := t.until
	if t.until = max(t.until, time); time <= start || len(t.verdicts) == 0 {
		return
	}
	var worst string
	state := health.OK
	for key, value := range t.verdicts {
		if this := digestOf(value).state; this.Gravity() > state.Gravity() || this == state && key < worst {
			worst, state = key, this
		}
	}
	if last := len(t.Spans) - 1; last >= 0 && t.Spans[last].End == start && t.Spans[last].State == state {
		t.Spans[last].End = time
		return
	}
	span := health.StateSpan{Start: start, End: time, State: state}
	if state != health.OK {
		span.Reason = decodeEntry(worst, t.verdicts[worst]).Reason
	}
	t.Spans = append(t.Spans, span)
}
