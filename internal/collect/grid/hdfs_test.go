package grid_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/collect/grid"
)

// hdfsCluster is the captured NameNode's web port, with live RPC ports around it.
type hdfsCluster struct {
	poller              *grid.Poller
	web                 *webPort
	thrown              guarded[string] // by the NameNode, at every call
	dataNodes, journals [3]*port
}

// newHDFSCluster gives each DataNode an address of its own, as they all have one port.
func newHDFSCluster(t *testing.T, state string, edits ...string) *hdfsCluster {
	c, idle := &hdfsCluster{}, rpcServer(func(string) (message, string) { return nil, "" })
	nameNode := newPort(t, rpcServer(func(string) (_ message, thrown string) {
		c.thrown.with(func(class *string) { thrown = *class })
		return nil, thrown
	}).serve)
	_, ipcPort, _ := net.SplitHostPort(nameNode.address)
	edits = append(edits, "n1:8020", nameNode.address, "n2:8020", nameNode.address, "0.0.0.0:9867", "0.0.0.0:"+ipcPort)
	for i := range 3 {
		c.dataNodes[i], c.journals[i] = &port{t: t, address: fmt.Sprintf("127.0.0.%d:%s", i+3, ipcPort)}, idleRPCPort(t)
		trial, err := net.Listen("tcp", c.dataNodes[i].address)
		if err != nil {
			t.Skip("this system has only one loopback address: ", err)
		}
		trial.Close()
		c.dataNodes[i].up(idle.serve)
		t.Cleanup(c.dataNodes[i].down)
		edits = append(edits, fmt.Sprintf("192.0.2.%d:8485", i+1), c.journals[i].address)
	}
	var url string
	c.web, url = newWebPort(t, "hdfs-3.4.2/"+state+"/active_%s", append(edits, "192.0.2.", "127.0.0.")...)
	c.poller = module(t, "hdfs", "url", url)
	return c
}

func (c *hdfsCluster) expect(t *testing.T, when string, want ...string) {
	t.Helper()
	awaitFacts(t, when, c.poller, "hdfs", want...)
}

func (c *hdfsCluster) throw(class string) { c.thrown.with(func(thrown *string) { *thrown = class }) }

func TestHDFSSeesLostDataNodesBeforeTheNameNodeDoes(t *testing.T) {
	c := newHDFSCluster(t, "healthy")
	c.expect(t, "healthy", "duty=active", "serving=served", "members=3", "partitions_total=24", "partitions_unavailable=0", "warning=none")
	c.dataNodes[2].down()
	c.expect(t, "one replica is left", "serving=served", "members=2", "dead_members=1", "partitions_safe=0")
	c.dataNodes[1].down()
	c.expect(t, "only n3 is left, with 8 of the 24 blocks", "serving=partial", "members=1", "dead_members=2", "partitions_unavailable=16", "data_loss=none")
}

// The agent has never reached these DataNodes, and has only the NameNode's lastContact.
func TestHDFSDataNodesThatWereDeadWhenTheAgentStarted(t *testing.T) {
	c := newHDFSCluster(t, "two-datanodes-dead")
	c.dataNodes[1].down()
	c.dataNodes[2].down()
	c.expect(t, "they are listed as live", "serving=partial", "members=1", "dead_members=2")
}

func TestHDFSDataNodesBehindAFirewallAreNotLost(t *testing.T) {
	c := newHDFSCluster(t, "healthy")
	for _, node := range c.dataNodes {
		node.down()
	}
	for range 3 {
		c.expect(t, "their heartbeats arrive", "serving=served", "members=3")
	}
}

func TestHDFSJournalNodes(t *testing.T) {
	c := newHDFSCluster(t, "healthy")
	c.journals[0].down()
	c.expect(t, "one is lost", "serving=served", "warning=a JournalNode does not answer")
	c.journals[1].down()
	c.expect(t, "two are lost", "serving=refused", "error=it cannot reach a majority of the JournalNodes")
}

// The web port's figures stay as they were, as they do for up to 10 s.
func TestHDFSBelievesTheRPCPortFirst(t *testing.T) {
	c := newHDFSCluster(t, "healthy")
	c.throw("org.apache.hadoop.hdfs.server.namenode.SafeModeException")
	c.expect(t, "safe mode", "serving=refused", "alarm=the NameNode is in safe mode")
	c.throw("org.apache.hadoop.ipc.StandbyException")
	c.expect(t, "deposed", "duty=standby", "serving=", "members=")
}

func TestHDFSWithKerberos(t *testing.T) {
	c := newHDFSCluster(t, "healthy", `"SecurityEnabled" : false`, `"SecurityEnabled" : true`)
	c.throw("org.apache.hadoop.ipc.StandbyException") // It must not be asked.
	c.expect(t, "healthy", "duty=active", "serving=served", "members=3")
	c.web.change("", "Operational", "safeMode")
	c.expect(t, "safe mode", "serving=refused")
}

func TestHDFSDataNodeInMaintenance(t *testing.T) {
	c := newHDFSCluster(t, "maintenance")
	c.dataNodes[2].down()
	c.expect(t, "it has been stopped, and another was decommissioned", "serving=served", "members=2", "dead_members=0", "excused_members=2", "partitions_safe=")

	c = newHDFSCluster(t, "healthy", `"NumDeadDataNodes" : 0`, `"NumDeadDataNodes" : 1`,
		`"NumInMaintenanceDeadDataNodes" : 0`, `"NumInMaintenanceDeadDataNodes" : 1`)
	c.expect(t, "ten minutes later", "members=3", "dead_members=0", "excused_members=1")
}

func TestHDFSNameNodeThatLoadsItsImage(t *testing.T) {
	for service, want := range map[string][]string{
		"NameNode":        {"state=up", "phase=starting", "duty=standby", "error=none", "serving="},
		"ResourceManager": {"state=unknown", "error=the reply is not that of a NameNode, DataNode or JournalNode; check url"},
	} {
		url := serve(t, jmx(service+`,name=JvmMetrics"`).ServeHTTP)
		awaitFacts(t, service, module(t, "hdfs", "url", url), "hdfs", want...)
	}
}

// With five DataNodes and two replicas, two silent ones hold a tenth of the blocks
// alone, although the other three hold more replicas than there are blocks.
func TestHDFSBlocksThatChanceLeavesOnSilentDataNodes(t *testing.T) {
	for _, c := range []struct {
		blocks, silent, racks int
		want                  []string
	}{
		{1000, 1, 1, []string{"serving=served", "partitions_unavailable=0", "warning=none"}},
		{1000, 2, 1, []string{"serving=partial", "partitions_unavailable="}},
		{10, 2, 1, []string{"serving=unknown", "partitions_unavailable="}},
		{1000, 2, 3, []string{"serving=unknown", "partitions_unavailable="}},
		// A rack holds no block alone while there is another.
		{1000, 2, -1, []string{"serving=served", "partitions_unavailable=0"}},
	} {
		var nodes []string
		for i := range 5 {
			rack, lastContact := i%max(c.racks, 1), 1
			if i < c.silent {
				lastContact = 106
			} else if c.racks < 0 {
				rack = 1
			}
			nodes = append(nodes, fmt.Sprintf(`"n%d:9866":{"lastContact":%d,"numBlocks":%d,"location":"/%d"}`, i, lastContact, c.blocks*2/5, rack))
		}
		nameNode := jmx(
			fmt.Sprintf(`NameNode,name=FSNamesystem","tag.HAState":"active","MissingBlocks":0,"BlocksTotal":%d`, c.blocks),
			`NameNode,name=FSNamesystemState","NumLiveDataNodes":5,"NumDeadDataNodes":0,"NumStaleDataNodes":0`,
			fmt.Sprintf(`NameNode,name=NameNodeInfo","LiveNodes":%q`, "{"+strings.Join(nodes, ",")+"}"),
		)
		awaitFacts(t, fmt.Sprint(c), module(t, "hdfs", "url", serve(t, nameNode.ServeHTTP)), "hdfs", append(c.want, fmt.Sprint("dead_members=", c.silent))...)
	}
}
