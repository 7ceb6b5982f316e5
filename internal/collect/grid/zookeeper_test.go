package grid_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
)

// zkServer is server 2 of three. It goes on naming its mode while its requests hang.
type zkServer struct {
	mode     string
	hung     atomic.Bool
	sessions atomic.Int32
}

func (z *zkServer) serve(conn net.Conn) {
	const config = "server.1=a:1:2:participant\nserver.2=b:1:2:participant;2181\nserver.3=c:1:2:participant\nversion=0"
	be := binary.BigEndian
	for first := true; ; first = false {
		size := make([]byte, 4)
		if _, err := io.ReadFull(conn, size); err != nil || string(size) == "mntr" {
			return
		}
		if string(size) == "srvr" {
			fmt.Fprintf(conn, "Zxid: 0x300000007\nMode: %s\n", z.mode)
			return
		}
		request := make([]byte, be.Uint32(size))
		_, _ = io.ReadFull(conn, request)
		reply := slices.Concat(request[:4], make([]byte, 12), be.AppendUint32(nil, uint32(len(config))), []byte(config))
		if first {
			z.sessions.Add(1)
			reply = be.AppendUint64(be.AppendUint64(nil, 10_000), 2<<56|1)
		}
		if !z.hung.Load() {
			_, _ = conn.Write(append(be.AppendUint32(nil, uint32(len(reply))), reply...))
		}
	}
}

func TestOnlyAZooKeeperFollowerVouchesAndAHungSyncIsEvidence(t *testing.T) {
	for mode, want := range map[string]string{"follower": "served", "leader": "", "observer": ""} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			server := &zkServer{mode: mode}
			poller := module(t, "zookeeper", "url", newPort(t, server.serve).address)
			poll(t, poller)
			got := poll(t, poller)
			if got["grid.zookeeper.serving"] != want || got["grid.zookeeper.raft.main.voters"] != "3" || got["grid.zookeeper.address"] != "b:2181" || server.sessions.Load() != 1 {
				t.Errorf("%d sessions, and %v", server.sessions.Load(), got)
			}
			server.hung.Store(true)
			if got := poll(t, poller); got["grid.zookeeper.serving"] != "hangs" || got["grid.zookeeper.state"] != "up" {
				t.Errorf("when hung: %v", got)
			}
		})
	}
}
