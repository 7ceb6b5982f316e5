package grid_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid"
)

// openSearchPage answers from the captures. Every node that is alive answers when it is asked.
func (r replay) openSearchPage(path string) []byte {
	switch {
	case path == "/_cluster/health":
		return r.file("cluster-health-local")
	case path == "/_cluster/state/routing_nodes":
		return r.file("routing-nodes-local")
	case strings.HasPrefix(path, "/_cluster/state/"):
		return r.file("cluster-state-local")
	case strings.HasPrefix(path, "/_nodes/_local/"):
		return r.file("nodes-local")
	}
	var all struct{ Nodes map[string]any }
	captures, _ := filepath.Glob(filepath.Join(r.dir, "*_nodes-local.json"))
	for _, capture := range captures {
		_ = json.Unmarshal(replay{r.dir, filepath.Base(capture)[:2]}.file("nodes-local"), &all)
	}
	page, _ := json.Marshal(all)
	return page
}

// searchNode is node a of a cluster of a, b and c, which b leads. Its replies have the form of OpenSearch 2.19's.
type searchNode struct {
	sync.Mutex
	release, master, status string
	version                 int
	blocks, routing         string
	writes                  map[string]int // by index
	silent                  []string
	requests                []string
}

func newSearchNode(t *testing.T, params ...string) (*searchNode, *grid.Poller) {
	node := &searchNode{release: "8.17.0", master: "b", status: "green", routing: `"nodes":{"a":[{"primary":true,"state":"STARTED"}]}`}
	return node, module(t, "elasticsearch", append(params, "url", serve(t, node.ServeHTTP))...)
}

func (n *searchNode) change(change func()) {
	n.Lock()
	defer n.Unlock()
	n.version++
	change()
}

func (n *searchNode) asked(part string) (count int) {
	n.Lock()
	defer n.Unlock()
	return len(slices.DeleteFunc(slices.Clone(n.requests), func(request string) bool { return !strings.Contains(request, part) }))
}

func members[T any](keys []T, format func(T) string) string {
	var items []string
	for _, key := range keys {
		items = append(items, format(key))
	}
	return strings.Join(items, ",")
}

func (n *searchNode) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.Lock()
	defer n.Unlock()
	n.requests = append(n.requests, r.Method+" "+r.URL.String())
	node := func(id string) string {
		return fmt.Sprintf(`%q:{"name":"node-%[1]s","version":%q,"transport_address":"127.0.0.1:1","roles":["master"]}`, id, n.release)
	}
	indices := members(slices.Collect(maps.Keys(n.writes)), func(index string) string {
		return fmt.Sprintf(`%q:{"status":"green","indexing":{"index_total":%d}}`, index, n.writes[index])
	})
	var page string
	switch path := r.URL.Path; {
	case path == "/_cluster/health":
		page = fmt.Sprintf(`"status":%q,"number_of_nodes":3,"active_primary_shards":1,"indices":{%s}`, n.status, indices)
	case path == "/_cluster/state/routing_nodes":
		page = `"routing_nodes":{` + n.routing + "}"
	case strings.HasPrefix(path, "/_cluster/state/metadata/"):
		page = `"metadata":{"cluster_coordination":{"term":4,"last_committed_config":["a","b","c"]}}`
	case strings.HasPrefix(path, "/_cluster/state/"):
		page = fmt.Sprintf(`"cluster_uuid":"u","version":%d,"master_node":%q,"blocks":{%s},"nodes":{%s}`, n.version, n.master, n.blocks, members([]string{"a", "b", "c"}, node))
	case strings.Contains(path, "/stats/"):
		page = `"nodes":{"a":{"indices":{"indices":{` + indices + "}}}}"
	case path == "/_nodes/_local/_none":
		page = `"nodes":{` + node("a") + "}"
	default:
		answering := slices.DeleteFunc(strings.Split(strings.Split(path, "/")[2], ","), func(id string) bool { return slices.Contains(n.silent, id) })
		page = fmt.Sprintf(`"_nodes":{"failures":[%s]},"nodes":{%s}`,
			members(n.silent, func(id string) string { return `{"node_id":"` + id + `"}` }), members(answering, node))
	}
	_, _ = io.WriteString(w, "{"+page+"}")
}

// expectFacts polls until the lanes have seen each other's findings, and compares
// pairs of a fact and its value. An empty value is a fact that must be left out.
func expectFacts(t *testing.T, when string, poller *grid.Poller, system string, pairs ...string) {
	t.Helper()
	poll(t, poller)
	got := poll(t, poller)
	for pair := range slices.Chunk(pairs, 2) {
		if value := got["grid."+system+"."+pair[0]]; value != pair[1] {
			t.Errorf("%s: %s is %q, want %q (%s)", when, pair[0], value, pair[1], got[""])
		}
	}
}

func TestElasticsearchNodesThatAreListedButSilent(t *testing.T) {
	for _, c := range []struct {
		silent, dataless     []string
		store, group, voters string
	}{
		{nil, nil, "served", "served", "3"},
		{[]string{"c"}, nil, "partial", "partial", "2"},
		{[]string{"b"}, nil, "partial", "hangs", "2"},
		{[]string{"b"}, []string{"b"}, "served", "hangs", "2"}, // writes do not wait for a master without data
		{[]string{"b", "c"}, nil, "refused", "hangs", "1"},     // it is the one that is cut off
	} {
		node, poller := newSearchNode(t)
		holders := slices.DeleteFunc([]string{"a", "b", "c"}, func(id string) bool { return slices.Contains(c.dataless, id) })
		node.change(func() {
			node.routing = `"nodes":{` + members(holders, func(id string) string { return `"` + id + `":[{"state":"STARTED"}]` }) + "}"
		})
		poll(t, poller)
		node.change(func() { node.silent = c.silent })
		expectFacts(t, fmt.Sprint(c), poller, "elasticsearch", "state", "up", "serving", c.store, "raft.main.serving", c.group, "raft.main.voters_up", c.voters)
	}
}

func TestElasticsearchWithoutAMaster(t *testing.T) {
	node, poller := newSearchNode(t)
	node.change(func() {
		node.master, node.blocks = "", `"global":{"1":{"levels":["read","write"]},"2":{"levels":["write"]}}`
	})
	expectFacts(t, "starting", poller, "elasticsearch", "phase", "starting", "serving", "refused")
	node.change(func() { node.master, node.blocks = "b", "" })
	expectFacts(t, "joined", poller, "elasticsearch", "phase", "running", "serving", "served", "members", "3", "partitions_total", "1")
	node.change(func() { node.master, node.blocks = "", `"global":{"2":{"levels":["write"]}}` })
	expectFacts(t, "left alone", poller, "elasticsearch", "phase", "running", "serving", "refused", "raft.main.role", "candidate", "members", "", "partitions_total", "")
}

func TestElasticsearchBlocks(t *testing.T) {
	on := func(index, number string) string {
		return fmt.Sprintf(`"indices":{%q:{%q:{"levels":["write"]}}}`, index, number)
	}
	for name, c := range map[string]struct {
		indices             []string
		inUse, blocks, want string
	}{
		"the only index":      {[]string{"orders", ".tasks"}, "", on("orders", "8"), "index orders has a write block"},
		"one in use":          {[]string{"orders", "users"}, "orders", on("orders", "5"), "index orders has a write block"},
		"one of two tenants":  {[]string{"tenant-1", "tenant-2"}, "tenant-1", on("tenant-1", "8"), "index tenant-1 has a write block"},
		"the newest of logs":  {[]string{"logs-000001", "logs-000002"}, "logs-000002", on("logs-000002", "8"), "index logs-000002 has a write block"},
		"one out of use":      {[]string{"orders", "users"}, "users", on("orders", "8"), "none"},
		"one rolled over":     {[]string{".ds-l-2026.12.31-000001", ".ds-l-2027.01.01-000002"}, ".ds-l-2026.12.31-000001", on(".ds-l-2026.12.31-000001", "8"), "none"},
		"one that is exempt":  {[]string{"archive"}, "archive", on("archive", "8"), "none"},
		"a closed one":        {[]string{"orders"}, "orders", on("orders", "4"), "none"},
		"a full disk":         {[]string{"orders", "users"}, "", on("users", "12"), "a nearly full disk has made indices read-only"},
		"the cluster":         {nil, "", `"global":{"6":{"levels":["write","metadata_write"]}}`, "the cluster is set to read-only"},
		"only making indices": {nil, "", `"global":{"10":{"levels":["create_index"]}}`, "none"},
	} {
		node, poller := newSearchNode(t, "read_only_indices", "old-*, arch*")
		node.change(func() {
			node.writes = map[string]int{}
			for _, index := range c.indices {
				node.writes[index] = 7
			}
		})
		poll(t, poller)
		node.change(func() {
			if node.blocks = c.blocks; c.inUse != "" {
				node.writes[c.inUse]++
			}
		})
		expectFacts(t, name, poller, "elasticsearch", "alarm", c.want, "error", "none")
		node.change(func() {})
		expectFacts(t, name+", later", poller, "elasticsearch", "alarm", c.want)
		node.change(func() { node.blocks = "" })
		expectFacts(t, name+", lifted", poller, "elasticsearch", "alarm", "none")
	}
}

func TestElasticsearchShards(t *testing.T) {
	const started = `{"primary":true,"state":"STARTED"}`
	waiting := func(primary bool, state, reason string, age time.Duration) string {
		return fmt.Sprintf(`{"primary":%v,"state":%q,"unassigned_info":{"reason":%q,"at":%q}}`, primary, state, reason, time.Now().Add(-age).Format(time.RFC3339))
	}
	for name, c := range map[string]struct{ status, unassigned, here, total, short, lost, safe, alarm string }{
		"a move":             {"green", "", started + `,{"primary":true,"state":"INITIALIZING"}`, "1", "0", "0", "1", "none"},
		"a new index":        {"yellow", waiting(false, "UNASSIGNED", "INDEX_CREATED", 0), waiting(true, "INITIALIZING", "INDEX_CREATED", 0), "1", "0", "0", "1", "none"},
		"no room for a copy": {"yellow", waiting(false, "UNASSIGNED", "INDEX_CREATED", time.Hour), started, "1", "1", "0", "0", "none"},
		"a copy recovers":    {"yellow", "", started + "," + waiting(false, "INITIALIZING", "NODE_LEFT", 0), "1", "1", "0", "0", "none"},
		"a lost primary":     {"red", waiting(true, "UNASSIGNED", "NODE_LEFT", 0), started, "2", "0", "1", "0", "none"},
		"a primary recovers": {"red", "", waiting(true, "INITIALIZING", "CLUSTER_RECOVERED", 0), "1", "0", "1", "0", "none"},
		"an unreadable list": {"red", "broken", "", "", "", "", "0", "its status is red"},
	} {
		node, poller := newSearchNode(t)
		node.change(func() {
			node.status, node.routing = c.status, fmt.Sprintf(`"unassigned":[%s],"nodes":{"a":[%s]}`, c.unassigned, c.here)
		})
		expectFacts(t, name, poller, "elasticsearch", "partitions_total", c.total, "partitions_under_replicated", c.short,
			"partitions_unavailable", c.lost, "partitions_safe", c.safe, "alarm", c.alarm)
	}
}

func TestElasticsearchIsAskedLittleWhileNothingChanges(t *testing.T) {
	for release, wantsLocal := range map[string]bool{"7.17.0": true, "9.1.9": true, "9.2.0": false, "10.0.0": false} {
		node, poller := newSearchNode(t)
		node.change(func() { node.release = release })
		for range 5 {
			poll(t, poller)
		}
		if metadata, blocks := node.asked("/metadata"), node.asked(",blocks?"); metadata != 1 || blocks != 1 {
			t.Errorf("%s: asked %d times for the metadata and %d for the blocks", release, metadata, blocks)
		}
		if got := node.asked("master_node?local=true") > 0; got != wantsLocal {
			t.Errorf("%s: local=true sent: %v", release, got)
		}
		if node.asked("GET ") != node.asked("") {
			t.Errorf("%s: not every request is a GET", release)
		}
	}
}
