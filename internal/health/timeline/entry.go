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
	body any // *health.Nodes, *health.Partitions, *health.Raft, *health.DataLoss or *health.Network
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

func lossEntry(v health.DataLoss) entry {
	return entry{health.Subject{Kind: health.KindDataLoss, Cluster: v.Cluster, Instance: v.Instance}, &v.Verdict, &v}
}

// networkEntry is logged like a verdict that is always OK.
func networkEntry(v health.Network) entry {
	return entry{health.Subject{Kind: health.KindNetwork, Cluster: v.Cluster, Instance: v.Instance}, &health.Verdict{State: health.OK}, &v}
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
	for _, v := range report.DataLoss {
		entries = append(entries, lossEntry(v))
	}
	for _, v := range report.Networks {
		entries = append(entries, networkEntry(v))
	}
	return entries
}

func reportOf(time int64, entries []entry) health.Report {
	report := health.NewReport(time)
	for _, e := range entries {
		switch v := e.body.(type) {
		case *health.Nodes:
			report.Nodes = append(report.Nodes, *v)
		case *health.Partitions:
			report.Partitions = append(report.Partitions, *v)
		case *health.Raft:
			report.Raft = append(report.Raft, *v)
		case *health.DataLoss:
			report.DataLoss = append(report.DataLoss, *v)
		case *health.Network:
			report.Networks = append(report.Networks, *v)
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
	case health.KindDataLoss:
		return lossEntry(health.DataLoss{Cluster: s.Cluster, Instance: s.Instance, Verdict: verdict})
	case health.KindNetwork:
		return networkEntry(health.Network{Cluster: s.Cluster, Instance: s.Instance})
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
	state  health.State
	causes uint32 // a hash; 0 in version 1
	onsets
	elections  uint32 // the count, which may wrap
	leadership uint32 // a hash of leader and term; 0 without a leader
}

// onsets are when the troubles in a verdict began.
type onsets struct {
	began   int64 // when the trouble began; 0 for a start, which is none
	exposed int64 // since when backups are missing; 0 if they are not
}

const (
	// The first byte is the state, and version1Size more follow. With hashedBit set, a hash of the causes follows those.
	version1Size = 24
	hashedBit    = 0x80
)

// cutDigest parts a value into its digest and its JSON. A value that cannot be read has no JSON.
func cutDigest(value []byte) (d digest, text []byte) {
	if len(value) <= version1Size+4 || int(value[0]&^hashedBit) >= len(health.States()) {
		return digest{state: health.Unknown}, nil
	}
	d, text = digest{
		state:      health.States()[value[0]&^hashedBit],
		onsets:     onsets{int64(binary.LittleEndian.Uint64(value[1:])), int64(binary.LittleEndian.Uint64(value[9:]))},
		elections:  binary.LittleEndian.Uint32(value[17:]),
		leadership: binary.LittleEndian.Uint32(value[21:]),
	}, value[1+version1Size:]
	if value[0]&hashedBit != 0 {
		d.causes, text = binary.LittleEndian.Uint32(text), text[4:]
	}
	return d, text
}

func digestOf(value []byte) digest {
	d, _ := cutDigest(value)
	return d
}

// partCauses parts the causes about a store's backups from the rest. Missing backups
// have a beginning and an end of their own, whatever else is wrong.
func (e entry) partCauses() (rest, backups []health.Cause) {
	for _, cause := range e.Causes {
		if cause.OfBackups() {
			backups = append(backups, cause)
		} else {
			rest = append(rest, cause)
		}
	}
	return rest, backups
}

func wordsOf(causes []health.Cause) string {
	return health.NewVerdict("", 0, slices.Clone(causes)...).Reason
}

func (e entry) leadership() uint32 {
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
	value := binary.LittleEndian.AppendUint64([]byte{byte(e.State.Gravity()) | hashedBit}, uint64(times.began))
	value = binary.LittleEndian.AppendUint64(value, uint64(times.exposed))
	value = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(value, elections), e.leadership())
	value = binary.LittleEndian.AppendUint32(value, crc32.ChecksumIEEE(fmt.Append(nil, e.Causes)))
	text, _ := json.Marshal(body) // a failure leaves a value that reads as unknown
	return append(value, text...)
}

func decodeEntry(key string, value []byte) entry {
	e := unknownEntry(subjectOf(key), health.Verdict{})
	if _, text := cutDigest(value); json.Unmarshal(text, e.body) != nil {
		return unknownEntry(e.Subject, health.NewVerdict(health.Unknown, 0, health.Cause{Kind: health.Recorded, Detail: "its record cannot be read"}))
	}
	if e.Causes == nil && e.Reason != "" {
		e.Causes = causesOfVersion1(e)
	}
	return e
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
