package hzclient

import "context"

// These requests need Hazelcast 4 or later. All but the last are Management Center's.
const (
	typeReadMetrics        = 0x200100
	typeGetClusterMetadata = 0x200E00
	typeGetCPMembers       = 0x201900
	typeGetCPGroupIDs      = 0x220500
)

// ClusterState says what an operator lets the cluster do.
type ClusterState int

// The states that matter here. In the others partitions stay where they are, but serve.
const (
	Active  ClusterState = 0
	Passive ClusterState = 3 // writes are refused
)

// Metrics returns the member's newest whole-number metrics that are wanted.
func (s *Session) Metrics(ctx context.Context, wanted func(prefix, name string) bool) ([]Metric, error) {
	// Sequence 0 asks for all that is retained: a list of blobs, newest last.
	reply, err := s.call(ctx, message{kind: typeReadMetrics, fixed: little.AppendUint64([]byte(s.View().Self), 0)})
	if err != nil {
		return nil, err
	}
	return decodeNewest(reply, wanted)
}

func decodeNewest(reply message, wanted func(prefix, name string) bool) ([]Metric, error) {
	blobs := field(reply.frames).at(0)
	if len(blobs) == 0 {
		return nil, ErrMalformed
	}
	return decodeBlob(blobs[len(blobs)-1].payload, wanted)
}

// ClusterState is answered by the member alone.
func (s *Session) ClusterState(ctx context.Context) (ClusterState, error) {
	reply, err := s.call(ctx, message{kind: typeGetClusterMetadata})
	return ClusterState(littleCursor(reply.fixed).number(1)), err
}

// CPMembers counts the CP members, dead or alive. It needs the METADATA group.
func (s *Session) CPMembers(ctx context.Context) (int, error) {
	reply, err := s.call(ctx, message{kind: typeGetCPMembers})
	return len(field(reply.frames).bytes()) / (2 * uuidSize), err // each has two UUIDs
}

// Groups lists the CP groups, from Hazelcast 5.4 on. It needs the METADATA group.
func (s *Session) Groups(ctx context.Context) (groups []Group, err error) {
	reply, err := s.call(ctx, message{kind: typeGetCPGroupIDs})
	if err != nil {
		return nil, err
	}
	for _, group := range field(reply.frames).at(0).fields() {
		id := littleCursor(group.at(0).bytes())
		groups = append(groups, Group{Name: string(group.at(1).bytes()), Seed: int64(id.number(8)), ID: int64(id.number(8))})
	}
	return groups, nil
}
