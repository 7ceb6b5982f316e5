package timeline

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	// jitter is how far a time that is worked out afresh may wander.
	jitter = 30
	// lateNews is how long after the fact a host's silence or boot may be learned.
	lateNews = 15 * 60
	// forgetCluster is how long the hosts of a cluster that has vanished are kept.
	forgetCluster = 7 * 24 * 60 * 60
)

// hostKey names a host. With an empty host it names the cluster, whose record is
// Up while its hosts can be seen. So losing a source is one record, not one a host.
func hostKey(cluster, host string) string { return cluster + separator + host }

func hostOf(key string) health.HostName {
	cluster, host, _ := strings.Cut(key, separator)
	return health.HostName{Cluster: cluster, Host: host}
}

type hostRecord struct {
	state    health.Presence // empty if there is no record
	flapping bool
	stale    bool
	since    int64
	boot     int64 // boottime, on the host's clock
	rebooted int64 // the last reboot that was seen
}

const (
	hostRecordSize = 26
	flappingBit    = 1
	staleBit       = 2
)

func presenceCodes() []health.Presence {
	return []health.Presence{health.Up, health.Unseen, health.Down}
}

// rebootSince returns when the host rebooted after an earlier record, or 0.
func (r hostRecord) rebootSince(before hostRecord) int64 {
	if before.state == "" || r.rebooted <= before.rebooted {
		return 0
	}
	return r.rebooted
}

func (r hostRecord) encode() []byte {
	value := append(make([]byte, 0, hostRecordSize), byte(slices.Index(presenceCodes(), r.state)), 0)
	if r.flapping {
		value[1] |= flappingBit
	}
	if r.stale {
		value[1] |= staleBit
	}
	for _, time := range []int64{r.since, r.boot, r.rebooted} {
		value = binary.LittleEndian.AppendUint64(value, uint64(time))
	}
	return value
}

func decodeHost(value []byte) hostRecord {
	if len(value) < hostRecordSize || int(value[0]) >= len(presenceCodes()) {
		return hostRecord{}
	}
	time := func(offset int) int64 { return int64(binary.LittleEndian.Uint64(value[offset:])) }
	return hostRecord{presenceCodes()[value[0]], value[1]&flappingBit != 0, value[1]&staleBit != 0, time(2), time(10), time(18)}
}

// hostLog logs hosts going up and down, and reboots.
type hostLog struct {
	*statelog.Log
	clusters map[string]*clusterTrack
}

type clusterTrack struct {
	polled *model.Cluster // as last logged
	hosts  []health.Host
	seen   int64
}

func newHostLog(log *statelog.Log) *hostLog {
	l := &hostLog{Log: log, clusters: map[string]*clusterTrack{}}
	_, end := log.Extent()
	for key, value := range log.All() {
		if name, record := hostOf(key), decodeHost(value); name.Host == "" {
			track := &clusterTrack{seen: end}
			if record.state != health.Up {
				track.seen = record.since
			}
			l.clusters[name.Cluster] = track
		}
	}
	return l
}

func (l *hostLog) record(grid *model.Grid, report health.Report) {
	visible, listed := map[string]bool{}, map[string]bool{}
	changed := map[string][]health.Host{}
	for _, nodes := range report.Nodes {
		listed[nodes.Cluster] = true
		if cluster := grid.Cluster(nodes.Cluster); cluster != nil && nodes.Up != nil {
			visible[nodes.Cluster] = true
			if l.recordCluster(cluster, nodes.Hosts, report.Time) {
				changed[cluster.Name] = nodes.Hosts
			}
		}
	}
	for name, track := range l.clusters {
		state := health.Unseen
		if visible[name] {
			state = health.Up
		}
		key := hostKey(name, "")
		if !listed[name] && report.Time-track.seen > forgetCluster {
			changed[name] = nil
			l.Set(key, nil)
			delete(l.clusters, name)
		} else if decodeHost(l.Get(key)).state != state {
			l.Set(key, hostRecord{state: state, since: report.Time}.encode())
		}
	}
	l.keepOnly(changed)
}

// recordCluster reports whether the cluster's hosts may be others than before.
func (l *hostLog) recordCluster(cluster *model.Cluster, hosts []health.Host, now int64) (changed bool) {
	track := l.clusters[cluster.Name]
	if track == nil {
		track = &clusterTrack{}
		l.clusters[cluster.Name] = track
	}
	if track.polled != cluster || !slices.Equal(track.hosts, hosts) {
		for _, host := range hosts {
			l.recordHost(cluster, host, track.seen, now)
		}
		changed = track.polled == nil || !slices.EqualFunc(track.hosts, hosts, func(a, b health.Host) bool { return a.Name == b.Name })
	}
	*track = clusterTrack{cluster, hosts, now}
	return changed
}

func (l *hostLog) recordHost(cluster *model.Cluster, host health.Host, lastSeen, now int64) {
	key := hostKey(cluster.Name, host.Name)
	old := decodeHost(l.Get(key))
	record := old
	record.state, record.flapping, record.stale = host.State, host.Flapping, host.Stale
	// A host that is down, but was heard since it last was, has been up unseen.
	if old.state != host.State || old.stale != host.Stale || (host.State == health.Down && host.Since > old.since+jitter) {
		record.since = host.Since
	}
	if old.state != health.Up {
		lastSeen = min(lastSeen, old.since)
	}
	if boot := bootTime(cluster.Host(host.Name)); boot != 0 && max(boot-old.boot, old.boot-boot) > jitter {
		record.boot = boot
		// Setting a host's clock moves its boottime too, but not to just now.
		if old.boot != 0 && boot > old.boot && boot > lastSeen-lateNews {
			record.rebooted = max(min(boot, now), old.rebooted+1)
		}
	}
	if record != old {
		l.Set(key, record.encode())
	}
}

func bootTime(host *model.Host) int64 {
	if host == nil {
		return 0
	}
	boot, _ := host.Number("boottime")
	return int64(boot)
}

// keepOnly drops the records of these clusters' other hosts, in one pass over the log.
func (l *hostLog) keepOnly(hosts map[string][]health.Host) {
	if len(hosts) == 0 {
		return
	}
	for key := range l.All() {
		name := hostOf(key)
		keep, changed := hosts[name.Cluster]
		if !changed || name.Host == "" {
			continue
		}
		if _, kept := slices.BinarySearchFunc(keep, name.Host, func(h health.Host, name string) int { return strings.Compare(h.Name, name) }); !kept {
			l.Set(key, nil)
		}
	}
}
