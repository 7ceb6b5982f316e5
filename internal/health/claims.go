package health

import (
	"maps"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// maxCount keeps sums of counts far from overflow.
const maxCount = 1 << 48

// statement is what one member has said about itself, or about one group.
type statement struct {
	last  [facts.Count]string // however old
	fresh [facts.Count]bool
	sent  [facts.Count]int64
	at    int64 // the latest moment for which it speaks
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
	heard  int64 // the latest moment for which any statement speaks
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

// group returns the statement about a group, or for "" about the member, and adds it if need be.
func (c *claims) group(name string) *statement {
	if name == "" {
		return &c.statement
	}
	if c.groups[name] == nil {
		c.groups[name] = &statement{}
	}
	return c.groups[name]
}

func (c *claims) clone() *claims {
	copied := *c
	copied.groups = make(map[string]*statement, len(c.groups))
	for name, said := range c.groups {
		copied.groups[name] = new(*said)
	}
	return &copied
}

// all lists the statements by group, with the member's own under "".
func (c *claims) all(yield func(string, *statement) bool) {
	if !yield("", &c.statement) {
		return
	}
	maps.All(c.groups)(yield)
}

// silenced returns the claims as they stand once the agent is no longer heard.
func (c *claims) silenced() *claims {
	if c.silent {
		return c
	}
	stale := c.clone()
	stale.silent = true
	for _, said := range stale.all {
		clear(said.fresh[:])
	}
	return stale
}
