package health

import (
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// minFreshness spares senders with a tiny TMAX from every hiccup.
	minFreshness = 10
	// maxRelayDelay bounds the time that a gmetad between us and the gmond may add.
	maxRelayDelay = 60
	// maxCount keeps sums of counts far from overflow.
	maxCount = 1 << 48
)

// statement is what one member has said about itself, or about one group.
type statement struct {
	last  [facts.Count]string // however old
	fresh [facts.Count]bool
	at    int64 // when the newest fact was sent
}

// text returns a fact that is fresh, or "".
func (s *statement) text(fact facts.Fact) string {
	if s == nil || !s.fresh[fact] {
		return ""
	}
	return s.last[fact]
}

// word returns a fresh fact whose value is one of a few words.
func (s *statement) word(fact facts.Fact) string { return strings.ToLower(s.text(fact)) }

// trouble returns a fresh alarm or warning, or "".
func (s *statement) trouble(fact facts.Fact) string {
	if s.word(fact) == facts.None {
		return ""
	}
	return s.text(fact)
}

func (s *statement) index(fact facts.Fact) (uint64, bool) { return parseWhole(s.text(fact)) }

func (s *statement) count(fact facts.Fact) (int64, bool) { return parseCount(s.text(fact)) }

// lastCount returns a count however old it is, or 0.
func (s *statement) lastCount(fact facts.Fact) int64 {
	count, _ := parseCount(s.last[fact])
	return count
}

func parseCount(text string) (int64, bool) {
	if whole, ok := parseWhole(text); ok && whole < maxCount {
		return int64(whole), true
	}
	return 0, false
}

// parseWhole is exact on plain digits, and also takes 3.000000 and 1.5E7.
func parseWhole(text string) (uint64, bool) {
	if text == "" {
		return 0, false
	}
	if whole, err := strconv.ParseUint(text, 10, 64); err == nil {
		return whole, true
	}
	number, ok := model.ParseNumber(text)
	if !ok || number < 0 || number >= 1<<64 {
		return 0, false
	}
	return uint64(number), true
}

// claims is all that one member has said.
type claims struct {
	statement
	groups map[string]*statement
	heard  int64 // when its newest fact of any kind was sent
	silent bool  // none of its facts is fresh
}

// presence is the agent's own word on the member. Any fresh fact implies up.
func (c *claims) presence() Presence {
	if c == nil || c.silent {
		return Unseen
	}
	switch c.word(facts.State) {
	case facts.Up, "":
		return Up
	case facts.Down:
		return Down
	}
	return Unseen
}

// memberID names a member within a cluster: its host, and its label there if any.
type memberID struct{ host, label string }

// readClaims gathers a cluster's facts, by instance and member.
func readClaims(cluster *model.Cluster) map[string]map[memberID]*claims {
	found := map[string]map[memberID]*claims{}
	for _, host := range cluster.Hosts {
		for i := range host.Metrics {
			metric := &host.Metrics[i]
			if !strings.HasPrefix(metric.Name, facts.Prefix) {
				continue
			}
			name, ok := facts.Parse(metric.Name)
			if !ok {
				continue
			}
			if found[name.Instance] == nil {
				found[name.Instance] = map[memberID]*claims{}
			}
			members, id := found[name.Instance], memberID{host.Name, name.Member}
			if members[id] == nil {
				members[id] = &claims{silent: true, groups: map[string]*statement{}}
			}
			age := dumpTime(cluster, host) - metric.Updated
			members[id].add(name, metric, host.Up && age <= max(2*int64(metric.TMax), minFreshness))
		}
	}
	return found
}

// dumpTime is when, on our clock, the gmond gave out the host's facts. That is
// before our poll if they came through another gmetad.
func dumpTime(cluster *model.Cluster, host *model.Host) int64 {
	if host.Reported == 0 || cluster.LocalTime < host.Reported {
		return cluster.Polled
	}
	dumped := host.Heard + cluster.LocalTime - host.Reported
	return min(max(dumped, cluster.Polled-maxRelayDelay), cluster.Polled)
}

func (c *claims) add(name facts.Name, metric *model.Metric, fresh bool) {
	about := &c.statement
	if name.Group != "" {
		if c.groups[name.Group] == nil {
			c.groups[name.Group] = &statement{}
		}
		about = c.groups[name.Group]
	}
	about.last[name.Fact], about.fresh[name.Fact] = strings.TrimSpace(metric.Value), fresh
	about.at = max(about.at, metric.Updated)
	c.heard, c.silent = max(c.heard, metric.Updated), c.silent && !fresh
}
