//go:build unix

// Package grid_test sends grid facts through real daemons, stock and ours.
package grid_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

// hugeTerm fits neither 32 bits nor a double.
const hugeTerm = "9007199254740993"

// chain is a collecting gmond and a gmetad, whose output is judged.
type chain struct {
	t       *testing.T
	sending string // gmond.conf for whoever sends to it
	gmetad  *testbed.Gmetad
	judge   *health.Judge
}

func startChain(t *testing.T, maker testbed.Maker) *chain {
	const common = "globals { daemonize = no  setuid = no  %s }\ncluster { name = \"prod\" }\n"
	port := testbed.FreePort(t)
	collecting := fmt.Sprintf(common+"udp_recv_channel { bind = 127.0.0.1  port = %d }\ntcp_accept_channel { bind = 127.0.0.1  port = %[2]d }\n", "mute = yes", port)
	testbed.Start(t, maker.Command(t, "gmond", "-c", testbed.WriteFile(t, "gmond.conf", collecting))).AwaitPort(t, testbed.Loopback(port))
	return &chain{
		t: t, judge: health.NewJudge(health.Memory{}),
		sending: fmt.Sprintf(common+"udp_send_channel { host = 127.0.0.1  port = %d }\n", "deaf = yes", port),
		gmetad:  testbed.StartGmetad(t, maker, "", "RRAs \"RRA:AVERAGE:0.5:1:10\"\ndata_source \"prod\" 1 "+testbed.Loopback(port)),
	}
}

// await repeats an action until the only Raft group is "STATE TERM VOTERS-UP".
func (c *chain) await(want string, action func()) {
	c.t.Helper()
	testbed.Eventually(c.t, 2*time.Minute, func() error {
		action()
		report, err := c.observe()
		if err != nil || len(report.Raft) != 1 {
			return fmt.Errorf("%+v: %w", report, err)
		}
		group := report.Raft[0]
		if got := fmt.Sprint(group.State, " ", *cmp.Or(group.Term, new(uint64)), " ", *cmp.Or(group.VotersUp, new(int64))); got != want {
			return fmt.Errorf("got %s (%s), want %s", got, group.Reason, want)
		}
		return nil
	})
}

func (c *chain) observe() (health.Report, error) {
	now := time.Now().Unix()
	text, err := testbed.Ask(c.gmetad.XML, "")
	if err != nil {
		return health.Report{}, err
	}
	document, err := gxml.NewScanner(gxml.NewCatalog(gxml.Gmetad), gxml.Limits{}).Scan(bytes.NewReader(text), now)
	if err != nil {
		return health.Report{}, err
	}
	grid := document.Root.Grids[0]
	for _, cluster := range grid.Clusters {
		cluster.Origin = model.Origin{Reachable: true, Polled: now}
		slices.SortFunc(cluster.Hosts, func(a, b *model.Host) int { return cmp.Compare(a.Name, b.Name) })
	}
	return c.judge.Observe(grid, now), nil
}

func TestTheDocumentedScript(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs/grid-health.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(page), "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	for _, maker := range []testbed.Maker{testbed.Stock(), testbed.Ganglion()} {
		t.Run(maker.Name, func(t *testing.T) {
			t.Parallel()
			c := startChain(t, maker)
			gmetric, settings := maker.Command(t, "gmetric"), testbed.WriteFile(t, "gmond.conf", c.sending)
			// The function stands in for being on another host, with its own gmond.conf.
			path := testbed.WriteFile(t, "report-raft", `gmetric() { "$GMETRIC" -c "$SETTINGS" -S "$NODE:$NODE" "$@"; }`+"\n"+script)
			report := func(node string, args ...string) {
				cmd := testbed.Tool(t, "sh", append([]string{path}, args...)...)
				cmd.Env = append(gmetric.Environ(), "GMETRIC="+gmetric.Path, "SETTINGS="+settings, "NODE="+node)
				testbed.Run(t, cmd)
			}
			round := func(third ...string) func() {
				return func() {
					report("n1", "leader", hugeTerm, "5000000000")
					report("n2", "follower", hugeTerm, "5000000000")
					report("n3", third...)
					time.Sleep(time.Second) // as a script's own schedule would
				}
			}
			c.await("ok "+hugeTerm+" 3", round("follower", hugeTerm, "4999999999"))
			c.await("degraded "+hugeTerm+" 2", round("down"))
		})
	}
}

func TestAModulesFactsCrossStockDaemons(t *testing.T) {
	t.Parallel()
	etcd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{
			"/v3/maintenance/status":  `{"header":{"cluster_id":"1","member_id":"7"},"leader":"7","raftTerm":"` + hugeTerm + `"}`,
			"/v3/cluster/member/list": `{"members":[{"ID":"7","name":"n1"}]}`,
			"/metrics":                "etcd_server_has_leader 1\n",
			"/v3/kv/range":            "{}",
		}[r.URL.Path])
	}))
	defer etcd.Close()
	c := startChain(t, testbed.Stock())
	agent := testbed.Start(t, testbed.Ours(t, "gmond", "-f", "-c", testbed.WriteFile(t, "gmond.conf", c.sending+fmt.Sprintf(
		`modules { module { name = "etcd_module"  param url { value = %q }  param interval { value = 1 } } }`,
		strings.Replace(etcd.URL, "//", "//root:hunter2@", 1)))))
	c.await("ok "+hugeTerm+" 1", func() {})

	// The stock gmond goes on showing the member's last term.
	etcd.Close()
	c.await("unavailable 0 0", func() {})
	shown, _ := testbed.Ask(c.gmetad.XML, "")
	if log := agent.Output(); !strings.Contains(log, "refused") || strings.Contains(log+string(shown), "hunter2") {
		t.Errorf("the log should give the cause, and nothing the password:\n%s\n%s", log, shown)
	}
}
