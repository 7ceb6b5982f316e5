package timeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
)

func notWatching(since int64) health.Verdict {
	return health.NewVerdict(health.Unknown, since, health.Cause{Kind: health.NotWatching})
}

// moment collects the values of one second.
type moment struct {
	values map[string][]byte
	inGap  bool
}

func (m *moment) Change(c statelog.Change) { m.values[c.Key] = c.New }
func (m *moment) Gap(_, _ int64)           { m.inGap = true }

func (m *moment) entries() (entries []entry) {
	for key, value := range m.values {
		entries = append(entries, decodeEntry(key, value))
	}
	return entries
}

func momentOf(ctx context.Context, log *statelog.Log, time int64) (moment, error) {
	m := moment{values: map[string][]byte{}}
	err := log.Scan(ctx, statelog.Query{From: time, To: time + 1}, &m)
	return m, err
}

// At returns the report of a past second. While gmetad was down every verdict is
// unknown, and before history began there are none.
func (t *Tracker) At(ctx context.Context, time int64) (health.Report, error) {
	if current := t.Current(); time >= current.Time && time-current.Time <= maxSilence {
		current.Time = time
		return current, nil
	}
	verdicts, err := momentOf(ctx, t.verdicts.Log, time)
	if err != nil {
		return health.Report{}, err
	}
	entries := verdicts.entries()
	if verdicts.inGap {
		return unwatched(entries, t.verdicts.WatchedUntil(time), time), nil
	}
	hosts, err := momentOf(ctx, t.hosts.Log, time)
	report := reportOf(time, sorted(entries))
	byCluster := hostsByCluster(hosts)
	for i := range report.Nodes {
		report.Nodes[i].Hosts = byCluster[report.Nodes[i].Cluster]
	}
	return report, err
}

func sorted(entries []entry) []entry {
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(keyOf(a.Subject), keyOf(b.Subject)) })
	return entries
}

// unwatched is the report on the given subjects for a time in a gap.
func unwatched(last []entry, gapStart, time int64) health.Report {
	var entries []entry
	for _, e := range last {
		switch e.Kind {
		case health.KindNetwork:
		case health.KindDataLoss: // nobody can have acknowledged it
			entries = append(entries, e)
		default:
			entries = append(entries, unknownEntry(e.Subject, notWatching(gapStart)))
		}
	}
	return reportOf(time, sorted(entries))
}

func hostsByCluster(m moment) map[string][]health.Host {
	byCluster := map[string][]health.Host{}
	var cluster hostRecord
	for _, key := range slices.Sorted(maps.Keys(m.values)) { // a cluster sorts just before its hosts
		name, record := hostOf(key), decodeHost(m.values[key])
		if name.Host == "" {
			cluster = record
			continue
		}
		if m.inGap || cluster.state != health.Up {
			record = hostRecord{state: health.Unseen, since: cluster.since}
		}
		byCluster[name.Cluster] = append(byCluster[name.Cluster], health.Host{Name: name.Host, State: record.state, Since: record.since, Flapping: record.flapping, Stale: record.stale})
	}
	return byCluster
}
