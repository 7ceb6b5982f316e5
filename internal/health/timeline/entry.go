package timeline

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
)

// separator joins the names in a key. XML cannot carry it, so no name has one.
const separator = "\x00"

func keyOf(s health.Subject) string {
	return string(s.Kind) + separator + s.Cluster + separator + s.Instance + separator + s.Group
}

func subjectOf(key string) health.Subject {
	kind, key, _ := strings.Cut(key, separator)
	cluster, key, _ := strings.Cut(key, separator)
	instance, group, _ := strings.Cut(key, separator)
	return health.Subject{Kind: health.Kind(kind), Cluster: cluster, Instance: instance, Group: group}
}

// entry is a verdict of any kind. It owns the struct that body points to, but
// shares that struct's slices.
type entry struct {
	health.Subject
	*health.Verdict
	body any // *health.Nodes, *health.Partitions or *health.Raft
}

func nodesEntry(v health.Nodes) entry {
	return entry{health.Subject{Kind: health.KindNodes, Cluster: v.Cluster}, &v.Verdict, &v}
}

func partitionsEntry(v health.Partitions) entry {
	return entry{health.Subject{Kind: health.KindPartitions, Cluster: v.Cluster, Instance: v.Instance}, &v.Verdict, &v}
}

func raftEntry(v health.Raft) entry {
	return entry{health.Subject{Kind: health.KindRaft, Cluster: v.Cluster, Instance: v.Instance, Group: v.Group}, &v.Verdict, &v}
}

func entriesOf(report health.Report) []entry {
	entries := make([]entry, 0, len(report.Nodes)+len(report.Partitions)+len(report.Raft))
	for _, v := range report.Nodes {
		entries = append(entries, nodesEntry(v))
	}
	for _, v := range report.Partitions {
		entries = append(entries, partitionsEntry(v))
	}
	for _, v := range report.Raft {
		entries = append(entries, raftEntry(v))
	}
	return entries
}

func reportOf(time int64, entries []entry) health.Report {
	report := health.Report{Time: time, Nodes: []health.Nodes{}, Partitions: []health.Partitions{}, Raft: []health.Raft{}}
	for _, e := range entries {
		switch v := e.body.(type) {
		case *health.Nodes:
			report.Nodes = append(report.Nodes, *v)
		case *health.Partitions:
			report.Partitions = append(report.Partitions, *v)
		case *health.Raft:
			report.Raft = append(report.Raft, *v)
		}
	}
	return report
}

// unknownEntry is the verdict on a subject about which nothing can be said.
func unknownEntry(s health.Subject, verdict health.Verdict) entry {
	switch s.Kind {
	case health.KindPartitions:
		return partitionsEntry(health.Partitions{Cluster: s.Cluster, Instance: s.Instance, Verdict: verdict})
	case health.KindRaft:
		return raftEntry(health.Raft{Cluster: s.Cluster, Instance: s.Instance, Group: s.Group, Verdict: verdict})
	default:
		return nodesEntry(health.Nodes{Cluster: s.Cluster, Verdict: verdict})
	}
}

func (e entry) members() []health.Member {
	var members []health.Member
	switch v := e.body.(type) {
	case *health.Partitions:
		for _, owner := range v.Members {
			members = append(members, owner.Member)
		}
	case *health.Raft:
		for _, replica := range v.Members {
			members = append(members, replica.Member)
		}
	}
	return members
}

// digest is the part of a logged verdict that a scan needs. It lies before the
// JSON, so that a year is scanned without parsing any that is not shown.
type digest struct {
	state health.State
	onsets
	elections uint32 // the count, which may wrap
	reign     uint32 // a hash of leader and term; 0 without a leader
}

// onsets are when the troubles in a verdict began.
type onsets struct {
	began   int64 // when the state or the gist of the reason last changed
	exposed int64 // since when backups are missing; 0 if they are not
}

const digestSize = 25

// splitReason parts what a store's figures say of its backups from the rest of its
// reason. Missing backups have a beginning and an end of their own, whatever else is wrong.
func (e entry) splitReason() (rest, backups string) {
	if store, ok := e.body.(*health.Partitions); ok {
		backups = store.Backups()
	}
	if backups == "" {
		return e.Reason, ""
	}
	clauses := slices.DeleteFunc(strings.Split(e.Reason, "; "), func(clause string) bool { return clause == backups })
	return strings.Join(clauses, "; "), backups
}

// stateCodes gives each state its byte in the log, and is in order of gravity.
func stateCodes() []health.State {
	return []health.State{health.OK, health.Unknown, health.Degraded, health.Split, health.Unavailable}
}

func gravity(state health.State) int { return slices.Index(stateCodes(), state) }

func (e entry) reign() uint32 {
	if v, ok := e.body.(*health.Raft); ok && v.Leader != nil {
		return crc32.ChecksumIEEE(fmt.Append(nil, *v.Leader, separator, valueOf(v.Term))) | 1
	}
	return 0
}

func (e entry) encode(times onsets) []byte {
	var elections uint32
	body := e.body
	switch v := body.(type) {
	case *health.Nodes:
		withoutHosts := *v // they have a log of their own
		withoutHosts.Hosts, body = nil, &withoutHosts
	case *health.Raft:
		elections = uint32(v.Elections)
	}
	value := binary.LittleEndian.AppendUint64([]byte{byte(gravity(e.State))}, uint64(times.began))
	value = binary.LittleEndian.AppendUint64(value, uint64(times.exposed))
	value = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(value, elections), e.reign())
	text, _ := json.Marshal(body) // a failure leaves a value that reads as unknown
	return append(value, text...)
}

func digestOf(value []byte) digest {
	if len(value) < digestSize || int(value[0]) >= len(stateCodes()) {
		return digest{state: health.Unknown}
	}
	return digest{
		state:     stateCodes()[value[0]],
		onsets:    onsets{int64(binary.LittleEndian.Uint64(value[1:])), int64(binary.LittleEndian.Uint64(value[9:]))},
		elections: binary.LittleEndian.Uint32(value[17:]),
		reign:     binary.LittleEndian.Uint32(value[21:]),
	}
}

func decodeEntry(key string, value []byte) entry {
	e := unknownEntry(subjectOf(key), health.Verdict{})
	if len(value) < digestSize || json.Unmarshal(value[digestSize:], e.body) != nil {
		return unknownEntry(e.Subject, health.Verdict{State: health.Unknown, Reason: "its record cannot be read"})
	}
	return e
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
