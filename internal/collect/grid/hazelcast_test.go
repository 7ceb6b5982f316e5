package grid_test

import (
	"encoding/binary"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/grid"
)

// The types of reply that the tests tamper with.
const (
	pingReply      = 0x000B01
	readLockReply  = 0x070401
	callAllReply   = 0x140201
	metricsReply   = 0x200101
	cpMembersReply = 0x201901
	listeningReply = 0x000301
)

// tamperer lets a test change the replies of one type.
type tamperer struct {
	net.Conn
	changes *atomic.Pointer[map[uint32]func(reply []byte) []byte]
}

func (t tamperer) Write(reply []byte) (int, error) {
	if changes := t.changes.Load(); changes != nil && len(reply) > 18 {
		if change := (*changes)[binary.LittleEndian.Uint32(reply[6:])]; change != nil {
			reply = change(reply)
		}
	}
	return t.Conn.Write(reply)
}

type changes = map[uint32]func([]byte) []byte

func swallow([]byte) []byte { return nil }

func notActive(reply []byte) []byte {
	exception := clientException("com.hazelcast.core.HazelcastInstanceNotActiveException")
	copy(exception[10:18], reply[10:])
	return exception
}

// hazelcastMember is n1 of a healthy cluster, whose replies can be changed.
func hazelcastMember(t *testing.T, params ...string) (*grid.Poller, func(changes)) {
	var current atomic.Pointer[changes]
	p := newPort(t, func(conn net.Conn) {
		replay{"testdata/hazelcast-5.3.0-SNAPSHOT/healthy", "n1"}.serve(tamperer{conn, &current})
	})
	return module(t, "hazelcast", append(params, "url", p.address, "cluster_name", "grid")...), func(c changes) { current.Store(&c) }
}

// says polls, and checks facts given as "name=value".
func says(t *testing.T, poller *grid.Poller, want ...string) {
	t.Helper()
	got := poll(t, poller)
	for _, fact := range want {
		if name, value, _ := strings.Cut(fact, "="); got["grid.hazelcast."+name] != value {
			t.Errorf("%s is %q, want %q", name, got["grid.hazelcast."+name], value)
		}
	}
}

func TestHazelcastCallsThatHangAreEvidence(t *testing.T) {
	t.Parallel()
	poller, change := hazelcastMember(t)
	says(t, poller, "state=up", "serving=served", "raft.METADATA.serving=served", "raft.orders.serving=served")
	change(changes{callAllReply: swallow})
	says(t, poller, "state=up", "serving=hangs", "raft.orders.serving=served")
	change(changes{readLockReply: swallow, cpMembersReply: swallow})
	says(t, poller, "serving=served", "raft.orders.serving=hangs")
	change(nil)
	says(t, poller, "serving=served", "raft.orders.serving=served")
}

func TestHazelcastGroupsAreNotReadWithAnOldSeed(t *testing.T) {
	t.Parallel()
	poller, change := hazelcastMember(t)
	says(t, poller, "raft.orders.serving=served")
	// After a reset, METADATA lists its members, and reads with the old seed hang.
	change(changes{readLockReply: swallow})
	says(t, poller, "serving=served", "raft.orders.serving=", "raft.METADATA.serving=")
	change(changes{readLockReply: swallow, callAllReply: swallow})
	says(t, poller, "serving=hangs", "raft.orders.serving=unknown")
}

func TestHazelcastMembersThatJoinOrLeave(t *testing.T) {
	poller, change := hazelcastMember(t)
	change(changes{listeningReply: notActive})
	says(t, poller, "state=up", "phase=starting", "members=", "serving=")
	change(changes{callAllReply: notActive}) // another member is shutting down
	says(t, poller, "phase=running", "members=5", "serving=served")
	change(changes{callAllReply: notActive, pingReply: notActive})
	says(t, poller, "phase=leaving", "members=", "serving=")
}

func TestHazelcastLosesDataOnlyBeyondItsBackups(t *testing.T) {
	lost := func(backups byte) changes {
		event := frame(0xe2, slices.Concat([]byte{2, 6, 0, 0}, make([]byte, 16), []byte{backups, 0, 0, 0}))
		return changes{callAllReply: func(reply []byte) []byte { return slices.Concat(event, reply) }}
	}
	poller, change := hazelcastMember(t, "backups", "2")
	change(lost(1))
	says(t, poller, "data_loss=none")
	change(lost(2))
	says(t, poller, "data_loss=partitions lost their owner and all their backups at once")
}

func TestHazelcastThatAnswersButForItsMetricsIsUp(t *testing.T) {
	t.Parallel()
	poller, change := hazelcastMember(t, "timeout", "2")
	change(changes{metricsReply: swallow, callAllReply: swallow})
	says(t, poller, "state=up", "serving=unknown")
	change(changes{metricsReply: swallow, callAllReply: swallow, pingReply: swallow})
	says(t, poller, "state=down")
}
