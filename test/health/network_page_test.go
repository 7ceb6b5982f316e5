package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/testbed/browser"
	"github.com/ganglion/ganglion/web"
)

// mishap is what befalls a cluster of hosts n1, n2, ... that are all voters of one group.
type mishap struct {
	name    string
	size    int
	blocked func(from, to int) bool
	// These are numbers of hosts, or 0.
	deadProcess, deadMachine, deadAgent int

	nodes int
	links map[string]int // by kind
	says  []string
}

func cutAfter(last int) func(from, to int) bool {
	return func(from, to int) bool { return from <= last != (to <= last) }
}

var mishaps = []mishap{
	{name: "whole", size: 3, nodes: 3, links: map[string]int{"open": 3}, says: []string{"Has quorum n1, n2 and n3", "Every member reaches every other."}},
	{
		name: "process", size: 3, deadProcess: 3, nodes: 3, links: map[string]int{"open": 1, "refused": 2},
		says: []string{"process down", "n3: the process is down, but the machine is up."},
	},
	{
		name: "machine", size: 3, deadMachine: 3, nodes: 3, links: map[string]int{"open": 1, "dead": 2},
		says: []string{"Has quorum n1 and n2", "machine silent", "n3: the machine is dead"},
	},
	{name: "agent", size: 3, deadAgent: 3, nodes: 3, links: map[string]int{"open": 3}, says: []string{"n3: the port answers, but gmetad does not hear the agent."}},
	{
		name: "cut", size: 3, blocked: cutAfter(2), nodes: 3, links: map[string]int{"open": 1, "cut": 2},
		says: []string{"Has quorum n1 and n2", "No quorum n3", "The network is cut into 2 sides."},
	},
	{
		name: "oneway", size: 3, blocked: func(from, to int) bool { return from == 3 && to == 1 }, nodes: 3, links: map[string]int{"open": 2, "one-way": 1},
		says: []string{"n3 cannot reach n1, though the way back works."},
	},
	{
		name: "five", size: 5, blocked: cutAfter(2), deadProcess: 5, nodes: 5, links: map[string]int{"open": 2, "refused": 2, "cut": 6},
		says: []string{"No quorum n3 and n4 · 1 down", "No quorum n1 and n2"},
	},
	{
		name: "nine", size: 9, blocked: cutAfter(5), deadMachine: 9, nodes: 9, links: map[string]int{"open": 13, "cut": 15, "dead": 8},
		says: []string{"Has quorum n1, n2, n3, n4 and n5", "No quorum n6, n7 and n8"},
	},
	{name: "calm", size: 50, nodes: 1, says: []string{"50 members", "Every connection that agents try is answered."}},
	{
		name: "fifty", size: 50, blocked: cutAfter(30), deadProcess: 7, deadMachine: 45, nodes: 4, links: map[string]int{"refused": 1, "cut": 2, "dead": 2},
		says: []string{"Has quorum n1, n2, n3, n4 and 25 more · 1 down", "29 members", "19 members", "n7: the process is down", "n45: the machine is dead"},
	},
}

// cluster is what the agents say at a moment. Each tries the peers that follow it.
func (m mishap) cluster(now, struck int64) *model.Cluster {
	cluster := newCluster(m.name, now)
	if now < struck {
		m = mishap{size: m.size}
	}
	for i := 1; i <= m.size; i++ {
		host := &model.Host{Name: fmt.Sprint("n", i), Up: true, Heard: now}
		cluster.Hosts = append(cluster.Hosts, host)
		if i == m.deadMachine || i == m.deadAgent {
			host.Up, host.Heard = false, struck
			continue
		}
		peers := map[string]facts.Reach{}
		for step := range min(m.size-1, facts.MaxPeers) {
			peer, outcome := (i+step)%m.size+1, facts.Answers
			if peer == m.deadMachine || m.blocked != nil && m.blocked(i, peer) {
				outcome = facts.Silent
			} else if peer == m.deadProcess {
				outcome = facts.Refuses
			}
			peers[fmt.Sprintf("n%d:2380", peer)] = outcome
		}
		say := sayer(host, "etcd", now)
		say("address", host.Name+":2380")
		say("peers", facts.FormatPeers(peers))
		if i == m.deadProcess {
			say("state", facts.Down)
			continue
		}
		say("state", facts.Up)
		say("raft.main.role", map[bool]string{false: facts.Follower, true: facts.Leader}[i == 1])
		say("raft.main.term", 1)
		say("raft.main.voters", m.size)
	}
	return cluster
}

func serveMishaps(t *testing.T) (url string, struck int64) {
	struck = time.Now().Unix() - 1800
	url, _ = serveHour(t, web.Settings{}, struck+1800, func(now int64) *model.Grid {
		grid := &model.Grid{}
		for _, m := range mishaps {
			grid.Clusters = append(grid.Clusters, m.cluster(now, struck))
		}
		return sorted(grid)
	})
	return url, struck
}

func TestPageDrawsWhoCanReachWhom(t *testing.T) {
	url, struck := serveMishaps(t)
	chromium := browser.Start(t)
	network := func(cluster string) string { return fmt.Sprintf(`article[aria-label="%s etcd"] .network`, cluster) }

	t.Run("each fault looks like itself", func(t *testing.T) {
		page := chromium.Open(t, url+"/?page=health")
		for _, m := range mishaps {
			page.WaitText(network(m.name), m.says...)
			page.WaitCount(network(m.name)+" .spot", m.nodes)
			for kind := range strings.FieldsSeq("open refused one-way cut dead") {
				if got := page.Count(network(m.name) + " .network-ring .wire." + kind); got != m.links[kind] {
					t.Errorf("%s has %d %s links, want %d", m.name, got, kind, m.links[kind])
				}
			}
		}
		page.WaitText(".health-now .sides", "No quorum n6, n7 and n8")
		if page.Count(`article[aria-label="agent etcd"] .popover`) != 0 || page.Count(`article[aria-label="process etcd"] .popover`) != 1 {
			t.Error("Retire should be offered for a member that is down, and not for one that is only out of sight")
		}
		for scheme, width := range map[string]int64{"light": 1440, "dark": 390} {
			page.Prefer(scheme)
			page.Resize(width, 900)
			page.Settle()
			page.CheckAccessible()
			page.WaitFor("document.documentElement.scrollWidth <= innerWidth")
		}
	})

	t.Run("the past has its own network", func(t *testing.T) {
		page := chromium.Open(t, fmt.Sprint(url, "/?page=health&c=cut&at=", struck-600))
		page.WaitText(".network", "Every member reaches every other.")
		page.Go(fmt.Sprint("?page=health&c=cut&at=", struck+600))
		page.WaitText(".network", "No quorum n3")
	})

	t.Run("the keyboard goes from member to member", func(t *testing.T) {
		page := chromium.Open(t, url+"/?page=health&c=oneway")
		page.Focus(".spot")
		page.WaitText(".network-view", "n1: answered by n2 and n3.")
		page.Press(kb.Tab + kb.Tab)
		page.WaitText(".network-view", "n3: answered by n2; no answer from n1.")
	})
}
