package web

import (
	"fmt"
	"log/slog"
	"net/http"
	"testing"

	"github.com/ganglion/ganglion/internal/health/timeline"
	"github.com/ganglion/ganglion/internal/model"
)

// withHealthLog gives a site 20 minutes of a store and its group on hosts a, b
// and c. Ten minutes ago c died, and a took over as leader.
func withHealthLog(t *testing.T) func(*Options) {
	tracker, err := timeline.Open(t.TempDir(), timeline.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tracker.Close() })
	for second := int64(now - 1200); second <= now; second += 100 {
		leader, term, alive := "c", "9007199254740993", 3
		if second >= now-600 {
			leader, term, alive = "a", "9007199254740994", 2
		}
		cluster := &model.Cluster{Name: "prod", Origin: model.Origin{Step: 15, Polled: second, Reachable: true}}
		for i, name := range []string{"a", "b", "c"} {
			host := &model.Host{Name: name, Up: i < alive, Heard: second}
			if !host.Up {
				host.Heard = now - 600
			}
			for fact, value := range map[string]any{
				"members": alive, "partitions_total": 6, "partitions_owned": 6 / alive, "partitions_under_replicated": 3 - alive,
				"raft.g.voters": 3, "raft.g.term": term, "raft.g.commit_index": 5,
				"raft.g.role": map[bool]string{true: "leader", false: "follower"}[name == leader],
			} {
				host.Metrics = append(host.Metrics, model.Metric{Descriptor: &model.Descriptor{Name: "grid.hz." + fact}, Value: fmt.Sprint(value), Updated: host.Heard})
			}
			cluster.Hosts = append(cluster.Hosts, host)
		}
		tracker.Observe(&model.Grid{Clusters: []*model.Cluster{cluster}}, second)
	}
	return func(o *Options) { o.Health = tracker }
}

func TestHealthNowAndThen(t *testing.T) {
	s := newTestSite(t, withHealthLog(t))
	s.get("/api/v1/health").has("raft.*.state", `["degraded"]`).has("raft.0.leader", `"a"`).has("raft.0.since", fmt.Sprint(now-600)).
		has("nodes.0.hosts.*.name", `["c"]`).says(`"term":9007199254740994`)
	s.get("/api/v1/health?hosts=all").has("nodes.0.hosts.*.name", `["a", "b", "c"]`)
	s.get(fmt.Sprint("/api/v1/health?at=", now-601)).has("time", fmt.Sprint(now-601)).has("raft.0.leader", `"c"`).
		has("raft.0.can_lose", `1`).has("partitions.0.migrating", `null`).says(`"term":9007199254740993`)
	for _, query := range []string{"at=1", "at=-15+minutes&problems=1", "c=pro"} {
		s.get("/api/v1/health?"+query).has("nodes", `[]`).has("partitions", `[]`).has("raft", `[]`)
	}
	for name, value := range map[string]any{"at": now * 10, "hosts": "some"} {
		s.do(fmt.Sprintf("GET /api/v1/health?%s=%v", name, value)).status(http.StatusBadRequest).has("parameter", `"`+name+`"`)
	}
	s.do("GET /api/v1/health?at=soon").status(http.StatusBadRequest)
}

func TestHealthOverTime(t *testing.T) {
	s := newTestSite(t, withHealthLog(t))
	s.get("/api/v1/health/lanes").has("lanes.*.kind", `["nodes", "partitions", "raft"]`).has("lanes.2.spans.*.leader", `["c", "a"]`).
		has("lanes.2.spans.1.elections", `1`).has("lanes.1.spans.1.owned", `{"a": 3, "b": 3}`).has("hosts.0.spans.*.state", `["up", "down"]`)
	s.get("/api/v1/health/incidents").has("incidents.*.kind", `["host", "backups", "partitions", "election", "raft"]`).has("incidents.0.end", `null`)
	s.get("/api/v1/health/lanes?end=-1+day").has("lanes", `[]`)
	s.get("/api/v1/health/incidents?end=-1+day").has("incidents", `[]`)
	s.do("GET /api/v1/health/lanes?points=0").status(http.StatusBadRequest)
}

func TestRetiringNeedsALogin(t *testing.T) {
	const retire = `POST /api/v1/health/retire {"cluster": "prod", "host": "c"}`
	newTestSite(t, withHealthLog(t)).do(retire).status(http.StatusForbidden)
	s := newTestSite(t, withHealthLog(t), withPasswords(t))
	s.do(retire).status(http.StatusUnauthorized)
	s.do(retire, annLogin, "Sec-Fetch-Site: cross-site").status(http.StatusForbidden)
	s.do(`POST /api/v1/health/retire {"cluster": "prod"}`, annLogin).status(http.StatusBadRequest)
	s.do(`POST /api/v1/health/retire {"cluster": "prod", "host": "z"}`, annLogin).status(http.StatusNotFound)
	s.do(retire, annLogin).status(http.StatusNoContent)
}

func TestAcknowledgingALossOfData(t *testing.T) {
	tracker, err := timeline.Open(t.TempDir(), timeline.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tracker.Close() })
	host := &model.Host{Name: "a", Up: true, Heard: now}
	for fact, value := range map[string]string{"data_loss": "blocks are corrupt", "peers": "b:1=silent"} {
		host.Metrics = append(host.Metrics, model.Metric{Descriptor: &model.Descriptor{Name: "grid.fs." + fact}, Value: value, Updated: now})
	}
	grid := &model.Grid{Clusters: []*model.Cluster{{Name: "prod", Hosts: []*model.Host{host}, Origin: model.Origin{Polled: now, Reachable: true}}}}
	tracker.Observe(grid, now)
	s := newTestSite(t, func(o *Options) { o.Health = tracker }, withPasswords(t))
	s.get("/api/v1/health").has("problems.*.kind", `["data_loss"]`).has("data_loss.0.causes.0.members", `["a"]`).has("networks.0.members.0.silent", `["b:1"]`)
	s.get("/api/v1/health/incidents").has("incidents.*.text", `["fs: data may have been lost: blocks are corrupt (on a)."]`)

	const acknowledge = `POST /api/v1/health/acknowledge {"cluster": "prod", "instance": "fs"}`
	s.do(acknowledge).status(http.StatusUnauthorized)
	s.do(`POST /api/v1/health/acknowledge {"cluster": "prod"}`, annLogin).status(http.StatusBadRequest)
	s.do(acknowledge, annLogin).status(http.StatusNoContent)
	s.do(acknowledge, annLogin).status(http.StatusNotFound)
	tracker.Observe(grid, now)
	s.get("/api/v1/health").has("problems", `[]`)
}
