package agent

import (
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/cluster"
	"github.com/ganglion/ganglion/xdrproto"
)

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAStalledClientHoldsLittleMemory(t *testing.T) {
	const clients, most = 50, 128 << 10
	settings, _, _ := conf.ParseGmond("empty", nil)
	for _, compressed := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			a := &Agent{table: cluster.New(settings, nil), started: time.Now()}
			for i := range 3000 {
				metric := &xdrproto.Metric{Host: "a:b", Spoof: true, Name: fmt.Sprint("m", i), Type: "string"}
				metadata, value := metric.Packet(xdrproto.KindMetadata), metric.Packet(xdrproto.KindString)
				value.Text = []byte(strings.Repeat(fmt.Sprint("&", i), 280))
				a.table.Accept(&metadata, netip.Addr{}, a.now())
				a.table.Accept(&value, netip.Addr{}, a.now())
			}
			server := &xmlServer{Agent: a, plan: tcpPlan{AcceptChannel: conf.AcceptChannel{Gzip: compressed}}}
			before := liveHeap()
			for range clients {
				ours, theirs := net.Pipe()
				defer theirs.Close()
				go func() { _ = server.dump(ours) }()
			}
			synctest.Wait()
			if each := (liveHeap() - before) / clients; each > most {
				t.Errorf("with gzip %v, each holds %d bytes", compressed, each)
			}
		})
	}
}
