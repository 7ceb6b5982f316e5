package grid

import (
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// In JSON, etcd writes numbers as strings and leaves out zeros.

type etcdHeader struct {
	ClusterID uint64 `json:"cluster_id,string"`
	MemberID  uint64 `json:"member_id,string"`
	Term      uint64 `json:"raft_term,string"`
}

func (h *etcdHeader) set(f protoField) {
	switch f.number {
	case 1:
		h.ClusterID = f.value
	case 2:
		h.MemberID = f.value
	case 4:
		h.Term = f.value
	}
}

func (h etcdHeader) cluster() string {
	if h.ClusterID == 0 {
		return ""
	}
	return strconv.FormatUint(h.ClusterID, 16)
}

type etcdStatus struct {
	Header    etcdHeader
	Leader    uint64 `json:"leader,string"`
	Term      uint64 `json:"raftTerm,string"`
	Committed uint64 `json:"raftIndex,string"`
	Applied   uint64 `json:"raftAppliedIndex,string"`
	IsLearner bool
	Errors    []string
}

func (s *etcdStatus) set(f protoField) {
	switch f.number {
	case 1:
		decodeProto(f.bytes, &s.Header)
	case 4:
		s.Leader = f.value
	case 5:
		s.Committed = f.value
	case 6:
		s.Term = f.value
	case 7:
		s.Applied = f.value
	case 8:
		s.Errors = append(s.Errors, string(f.bytes))
	case 10:
		s.IsLearner = f.value != 0
	}
}

type etcdMemberList struct {
	Header  etcdHeader
	Members []etcdMember
}

func (l *etcdMemberList) set(f protoField) {
	switch f.number {
	case 1:
		decodeProto(f.bytes, &l.Header)
	case 2:
		var member etcdMember
		decodeProto(f.bytes, &member)
		l.Members = append(l.Members, member)
	}
}

type etcdMember struct {
	ID                   uint64 `json:"ID,string"`
	Name                 string // empty until it has first started
	PeerURLs, ClientURLs []string
	IsLearner            bool
}

func (m *etcdMember) set(f protoField) {
	switch f.number {
	case 1:
		m.ID = f.value
	case 2:
		m.Name = string(f.bytes)
	case 3:
		m.PeerURLs = append(m.PeerURLs, string(f.bytes))
	case 4:
		m.ClientURLs = append(m.ClientURLs, string(f.bytes))
	case 5:
		m.IsLearner = f.value != 0
	}
}

// etcdIgnored is a reply of which only the arrival matters.
type etcdIgnored struct{}

func (*etcdIgnored) set(protoField) {}

type etcdLogin struct{ Token string }

func (l *etcdLogin) set(f protoField) {
	if f.number == 2 {
		l.Token = string(f.bytes)
	}
}

// protoField is one field of a protobuf message: a whole number, or bytes.
type protoField struct {
	number protowire.Number
	value  uint64
	bytes  []byte
}

// decodeProto reports whether the message is well formed.
func decodeProto(message []byte, into etcdReply) bool {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return false
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		field := protoField{number: number}
		switch kind {
		case protowire.VarintType:
			field.value, _ = protowire.ConsumeVarint(message[tagSize:])
		case protowire.BytesType:
			field.bytes, _ = protowire.ConsumeBytes(message[tagSize:])
		}
		into.set(field)
		message = message[size:]
	}
	return true
}

func appendProtoText(message []byte, number protowire.Number, text string) []byte {
	return protowire.AppendString(protowire.AppendTag(message, number, protowire.BytesType), text)
}
