package grid_test

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid"
)

// hbaseWorld is what a cluster's daemons answer. Region servers go by their number.
type hbaseWorld struct {
	activeMaster string
	live, dead   []int
	regions      [3][]string // the table of each region that is open
	movingSince  time.Time   // if a region is in transition
}

type hbaseCluster struct {
	guarded[hbaseWorld]
	master  *port
	servers [3]*port
}

func serverName(address string) message {
	at := netip.MustParseAddrPort(address)
	return message{}.WithText(1, at.Addr().String()).WithUint(2, uint64(at.Port())).WithUint(3, 1)
}

func tableName(name string) message {
	space, table, _ := strings.Cut(name, ":")
	return message{}.WithText(1, space).WithText(2, table)
}

// newHBaseCluster has hbase:meta on server 0, and a table of three regions on servers 0 and 1.
func newHBaseCluster(t *testing.T) *hbaseCluster {
	c := &hbaseCluster{}
	c.with(func(w *hbaseWorld) {
		c.master = newPort(t, c.masterServer().serve)
		for i := range c.servers {
			c.servers[i] = newPort(t, c.regionServer(i).serve)
		}
		w.activeMaster, w.live = c.master.address, []int{0, 1, 2}
		w.regions = [3][]string{{"hbase:meta", "default:t"}, {"default:t", "default:t"}}
	})
	return c
}

func (c *hbaseCluster) masterServer() rpcServer {
	return func(method string) (result message, _ string) {
		c.with(func(w *hbaseWorld) {
			if method == "GetMasters" {
				result = message{}.With(1, message{}.With(1, serverName(w.activeMaster)).WithUint(2, 1))
				return
			}
			status := message{}.With(12, message{}.With(1, tableName("default:t")).With(2, message{}.WithUint(2, 1).WithUint(5, 4)))
			for _, i := range w.live {
				status = status.With(11, serverName(c.servers[i].address))
			}
			for _, i := range w.dead {
				status = status.With(3, serverName(c.servers[i].address))
			}
			if !w.movingSince.IsZero() {
				status = status.With(4, message{}.With(2, message{}.WithUint(2, 2).WithUint(3, uint64(w.movingSince.UnixMilli()))))
			}
			result = message{}.With(1, status)
		})
		return result, ""
	}
}

func (c *hbaseCluster) regionServer(i int) rpcServer {
	return func(string) (result message, _ string) {
		c.with(func(w *hbaseWorld) {
			for _, table := range w.regions[i] {
				result = result.With(1, message{}.With(2, tableName(table)))
			}
		})
		return result, ""
	}
}

// watchMaster replays the web port of an active master, with another RPC port.
func watchMaster(t *testing.T, rpc *port, edits ...string) (*grid.Poller, *webPort) {
	web, url := newWebPort(t, "hbase-2.6.4/healthy/n1_%s", append(edits, "n1,16000", strings.Replace(rpc.address, ":", ",", 1))...)
	return module(t, "hbase", "url", url), web
}

func TestHBaseSeesALostRegionServerBeforeTheMasterDoes(t *testing.T) {
	c := newHBaseCluster(t)
	poller, web := watchMaster(t, c.master)
	expect := func(when string, want ...string) { t.Helper(); awaitFacts(t, when, poller, "hbase", want...) }
	expect("healthy", "duty=active", "serving=served", "members=3", "partitions_total=4", "partitions_unavailable=0", "masters=optional")

	web.change("hbase-2.6.4/no-beans/%s")
	expect("while HBase renews its beans", "phase=running", "serving=served")

	c.servers[2].down()
	expect("an empty server is lost", "serving=served", "members=2", "dead_members=1")

	c.servers[1].down()
	expect("two regions are lost, and still listed", "serving=partial", "members=1", "partitions_unavailable=2")
	c.with(func(w *hbaseWorld) { w.live, w.dead = []int{0}, []int{1, 2} })
	expect("its log is being split", "serving=partial", "dead_members=2", "partitions_unavailable=2")
	c.with(func(w *hbaseWorld) { w.regions[0] = []string{"hbase:meta", "default:t", "default:t", "default:t"} })
	expect("they have been opened again", "serving=served", "dead_members=2", "partitions_unavailable=0")

	c.servers[0].down()
	expect("all are lost", "serving=partial", "error=hbase:meta is not online", "partitions_unavailable=4")
}

func TestHBaseRegionThatMoves(t *testing.T) {
	c := newHBaseCluster(t)
	poller, _ := watchMaster(t, c.master)
	awaitFacts(t, "healthy", poller, "hbase", "serving=served")
	for _, step := range []struct {
		age  time.Duration
		want []string
	}{
		{-time.Minute, []string{"serving=served", "partitions_migrating=1", "partitions_safe=1", "warning=none"}},
		{10 * time.Second, []string{"serving=served", "warning=some regions have been in transition for more than 5 s"}},
		{2 * time.Minute, []string{"serving=partial", "partitions_unavailable=1"}},
	} {
		c.with(func(w *hbaseWorld) { w.regions[1], w.movingSince = []string{"default:t"}, time.Now().Add(-step.age) })
		awaitFacts(t, fmt.Sprint("after ", step.age), poller, "hbase", step.want...)
	}
}

func TestHBaseBackupMasterKeepsTheRegionsInSight(t *testing.T) {
	c := newHBaseCluster(t)
	poller, _ := watchMaster(t, newPort(t, c.masterServer().serve), `"true"`, `"false"`)
	awaitFacts(t, "healthy", poller, "hbase", "duty=standby", "serving=served", "members=")
	c.master.down()
	awaitFacts(t, "no master is active", poller, "hbase", "serving=served")
	c.servers[1].down()
	awaitFacts(t, "and a server is lost", poller, "hbase", "serving=partial")
}

func TestHBaseMasterThatHasJustStarted(t *testing.T) {
	_, url := newWebPort(t, "hbase-2.6.4/healthy/n2_%s")
	awaitFacts(t, "with an empty bean", module(t, "hbase", "url", url), "hbase", "state=up", "phase=starting", "serving=")
}

func TestHBaseMasterThatRestartsIsAskedBeforeItsBeanFills(t *testing.T) {
	c := newHBaseCluster(t)
	poller, web := watchMaster(t, c.master)
	awaitFacts(t, "healthy", poller, "hbase", "serving=served")
	c.servers[1].down()
	web.change("hbase-2.6.4/healthy/n2_%s")
	awaitFacts(t, "with an empty bean", poller, "hbase", "phase=running", "duty=active", "serving=partial")
}

func TestHBaseThatTakesNoCalls(t *testing.T) {
	rejecting := newPort(t, func(net.Conn) {})
	poller, web := watchMaster(t, rejecting, `"ritCount": 0`, `"ritCount": 2`)
	awaitFacts(t, "the balancer is at work", poller, "hbase", "serving=served", "members=3", "partitions_migrating=2", "partitions_safe=1")

	const finished = `"masterFinishedInitializationTime"`
	web.change("", finished, finished+`: 0, "was"`, `"masterStartTime"`, `"masterStartTime": 1000, "started"`)
	awaitFacts(t, "the master looks for hbase:meta", poller, "hbase", "duty=active", "phase=running", "serving=refused")
}
