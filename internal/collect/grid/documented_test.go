package grid_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

// pages is a daemon's replies, by path. They follow each system's documentation.
type pages map[string]string

func (p pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, ok := p[r.URL.Path]
	switch {
	case p["redirect"] != "":
		w.Header().Set("Refresh", "3; url=http://active.invalid/")
	case !ok:
		http.NotFound(w, r)
	}
	_, _ = io.WriteString(w, page)
}

func jmx(beans ...string) pages {
	return pages{"/jmx": `{"beans":[{"name":"Hadoop:service=` + strings.Join(beans, `},{"name":"Hadoop:service=`) + `}]}`}
}

func judgeDaemons(t *testing.T, system string, daemons []pages, want, wantShares, wantReason string) {
	t.Helper()
	r := newRig(t)
	for i, daemon := range daemons {
		r.add(fmt.Sprint("n", i+1), system, "url", serve(t, daemon.ServeHTTP))
	}
	report := r.look()
	expect(t, system, report, want)
	if got := report.Partitions[0]; shares(got) != wantShares || got.Reason != wantReason {
		t.Errorf("%s: got %s and %q, want %s and %q", system, shares(got), got.Reason, wantShares, wantReason)
	}
}

func TestPublishedSamples(t *testing.T) {
	for system, sample := range map[string]struct{ path, shares string }{
		"hbase": {"hbase-0.96/published-sample/master_jmx.json", "3 ? 0 0 [?]"},
		"hdfs":  {"hdfs-1.x/published-sample/namenode_jmx.json", "4 0 0 0 [?]"},
		"yarn":  {"yarn-2.1/published-sample/resourcemanager_jmx.json", "? ? ? ? [?]"},
	} {
		page, err := os.ReadFile(testbed.Corpus(t, "grid/captures/"+sample.path))
		if err != nil {
			t.Fatal(err)
		}
		judgeDaemons(t, system, []pages{{"/jmx": string(page)}}, "store ok 1/1", sample.shares, "")
	}
}

func TestHBase(t *testing.T) {
	master := func(dead int, assignment string) pages {
		return jmx(fmt.Sprintf(`HBase,name=Master,sub=Server","tag.isActiveMaster":"true","numRegionServers":2,"numRegionServers":2,
			"numDeadRegionServers":%d,"averageLoad":7.5`, dead), "HBase,name=Master,sub="+assignment)
	}
	backup := jmx(`HBase,name=Master,sub=Server","tag.isActiveMaster":"false","numRegionServers":0`)
	regions := jmx(`HBase,name=RegionServer,sub=Server","regionCount":8`)
	judgeDaemons(t, "hbase", []pages{master(0, `AssignmentManager","ritCount":0,"ritCountOverThreshold":0`), backup, regions},
		"store ok 2/2", "15 ? 0 0 [? ? 8]", "")
	judgeDaemons(t, "hbase", []pages{master(1, `AssignmentManger","ritCount":4,"ritCountOverThreshold":0`)},
		"store degraded 2/3", "15 ? 0 4 [?]", "2 of 3 members up")
	judgeDaemons(t, "hbase", []pages{master(0, `AssignmentManager","ritCount":1,"ritCountOverThreshold":1`)},
		"store unavailable 2/2", "15 ? 1 1 [?]", "some partitions have no owner")
	judgeDaemons(t, "hbase", []pages{backup, backup}, "store degraded ?/?", "? ? ? ? [? ?]", "no master is active")
}

func TestHDFS(t *testing.T) {
	nameNode := func(role, mode string, low, missing, dead int) pages {
		return jmx(fmt.Sprintf(`NameNode,name=FSNamesystem","tag.HAState":%q,"BlocksTotal":5000000000,"LowRedundancyBlocks":%d,
			"MissingBlocks":%d,"CorruptBlocks":0,"PendingReconstructionBlocks":0`, role, low, missing),
			fmt.Sprintf(`NameNode,name=FSNamesystemState","FSState":%q,"NumLiveDataNodes":4,"NumDeadDataNodes":%d`, mode, dead))
	}
	standby, dataNode := nameNode("standby", "safeMode", 9, 9, 9), jmx(`DataNode,name=DataNodeInfo","Version":"3.4.2"`)
	judgeDaemons(t, "hdfs", []pages{nameNode("active", "Operational", 0, 0, 0), standby, dataNode}, "store ok 4/4", "5000000000 0 0 0 [? ? ?]", "")
	judgeDaemons(t, "hdfs", []pages{nameNode("active", "Operational", 70, 0, 1)},
		"store degraded 4/5", "5000000000 70 0 0 [?]", "4 of 5 members up; some partitions lack backups")
	judgeDaemons(t, "hdfs", []pages{nameNode("active", "Operational", 0, 2, 0)},
		"store unavailable 4/4", "5000000000 0 2 0 [?]", "some partitions have no owner")
	judgeDaemons(t, "hdfs", []pages{nameNode("active", "safeMode", 0, 0, 0)},
		"store unavailable 4/4", "5000000000 0 0 0 [?]", "writes are refused: the NameNode is in safe mode (on n1)")
	judgeDaemons(t, "hdfs", []pages{standby}, "store unknown ?/?", "? ? ? ? [?]", "no active master is in sight")
}

func TestHDFSDataNodesThatAreStaleOrDecommissioned(t *testing.T) {
	nameNode := func(nodes string) []pages {
		return []pages{jmx(`NameNode,name=FSNamesystem","tag.HAState":"active"`, `NameNode,name=FSNamesystemState","NumLiveDataNodes":4,`+nodes)}
	}
	judgeDaemons(t, "hdfs", nameNode(`"NumDeadDataNodes":0,"NumStaleDataNodes":1`),
		"store degraded 3/4", "? ? ? ? [?]", "3 of 4 members up")
	judgeDaemons(t, "hdfs", nameNode(`"NumDeadDataNodes":2,"NumDecomDeadDataNodes":1`), "store degraded 4/5", "? ? ? ? [?]", "4 of 5 members up")
}

func TestYARN(t *testing.T) {
	manager := func(role string, unhealthy int) pages {
		return pages{
			"/ws/v1/cluster/info":    fmt.Sprintf(`{"clusterInfo":{"state":"STARTED","haState":%q}}`, role),
			"/ws/v1/cluster/metrics": fmt.Sprintf(`{"clusterMetrics":{"activeNodes":3,"lostNodes":0,"unhealthyNodes":%d}}`, unhealthy),
		}
	}
	node := func(healthy bool) pages {
		return pages{"/ws/v1/node/info": fmt.Sprintf(`{"nodeInfo":{"nodeHealthy":%v,"healthReport":""}}`, healthy)}
	}
	judgeDaemons(t, "yarn", []pages{manager("ACTIVE", 0), manager("STANDBY", 9), {"redirect": "yes"}, node(true)}, "store ok 3/3", "? ? ? ? [? ? ? ?]", "")
	judgeDaemons(t, "yarn", []pages{manager("ACTIVE", 1), node(false)},
		"store degraded 3/4", "? ? ? ? [? ?]", "3 of 4 members up; n2 is down (it fails its own health check)")
}

func TestScaleOut(t *testing.T) {
	host := func(store, local, remote string) pages {
		return pages{
			"/api/v1/store": fmt.Sprintf(`{"status":%q,"numHosts":2,"numObjs":10,"numPart":36}`, store),
			"/api/v1/hosts": fmt.Sprintf(`[{"hostId":"a","isLocal":true,"status":%q},{"hostId":"b","isLocal":false,"status":%q}]`, local, remote),
		}
	}
	whole := host("Active", "Active", "Active")
	judgeDaemons(t, "scaleout", []pages{whole, whole}, "store ok 2/2", "36 ? ? ? [? ?]", "")
	judgeDaemons(t, "scaleout", []pages{host("Active", "Active", "Inactive"), host("Active", "Inactive", "Active")},
		"store degraded 1/2", "36 ? ? ? [? ?]", "1 of 2 members up; n2 is down (the host is not active in the store)")
	judgeDaemons(t, "scaleout", []pages{host("Not Ready", "Active", "Active")},
		"store unavailable 2/2", "36 ? ? ? [?]", "writes are refused: the store is not ready (on n1)")
}
