package grid

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// maxText bounds a word that comes from the system, such as a leader's name.
const maxText = 200

// sheet is the facts found by one probe, read or survey. Their names lack the instance.
type sheet struct {
	values map[facts.Name]string
	// since dates the facts that, if they are new, were already true before they were found.
	since map[facts.Fact]time.Time
	// partialErr is a failure that cost only some of the facts.
	partialErr error
	// groupsUnknown is set if the member's groups could not be listed.
	groupsUnknown bool
	// ownAddresses and peerAddresses are host:port, as the system names its members.
	ownAddresses, peerAddresses []string
	inTouch, voters             []string
	readWanted, surveyWanted    bool
}

// self states an address by which the other members know this one.
func (s *sheet) self(address string) { s.ownAddresses = append(s.ownAddresses, address) }

// peer states the address of another member, dead or alive.
func (s *sheet) peer(address string) { s.peerAddresses = append(s.peerAddresses, address) }

// needsMajorityOf says that the probe's answer shows a serving system only while
// most of these members, which include this one, can be reached from here.
func (s *sheet) needsMajorityOf(voters []string) { s.voters = voters }

// inTouchWith names a voter that the main group's VotersUp counts. A system is slow to
// notice a loss, so the count is lowered while that voter does not answer.
func (s *sheet) inTouchWith(address string) { s.inTouch = append(s.inTouch, address) }

// wantRead says that what the last read found may be out of date.
func (s *sheet) wantRead() { s.readWanted = true }

// wantSurvey says that what the last survey found may be out of date.
func (s *sheet) wantSurvey() { s.surveyWanted = true }

// add lays another sheet's facts over this one's.
func (s *sheet) add(other *sheet) {
	maps.Copy(s.values, other.values)
	s.partialErr = cmp.Or(s.partialErr, other.partialErr)
	s.groupsUnknown = s.groupsUnknown || other.groupsUnknown
}

func (s *sheet) word(fact facts.Fact, text string)   { s.group("").word(fact, text) }
func (s *sheet) count(fact facts.Fact, count uint64) { s.group("").count(fact, count) }

// countIf states a count if the system gave it.
func (s *sheet) countIf(fact facts.Fact, count *uint64) {
	if count != nil {
		s.count(fact, *count)
	}
}

func (s *sheet) safe(safe bool) {
	s.count(facts.Safe, 0)
	if safe {
		s.count(facts.Safe, 1)
	}
}

// trouble states an alarm or a warning, or that there is none.
func (s *sheet) trouble(fact facts.Fact, present bool, text string) {
	if !present {
		text = facts.None
	}
	s.word(fact, text)
}

func (s *sheet) mentions(group string) bool {
	return s.values[facts.Name{Group: group, Fact: facts.Role}] != ""
}

func (s *sheet) heldGroups() (groups []string) {
	for name, role := range s.values {
		if name.Fact == facts.Role && role != facts.None {
			groups = append(groups, name.Group)
		}
	}
	return groups
}

// groupSheet is the part of a sheet that is about one consensus group.
type groupSheet struct {
	sheet *sheet
	name  string
}

func (s *sheet) group(name string) groupSheet { return groupSheet{s, name} }

func (g groupSheet) word(fact facts.Fact, text string) {
	if text == "" {
		return
	}
	if g.sheet.values == nil {
		g.sheet.values = map[facts.Name]string{}
	}
	g.sheet.values[facts.Name{Group: g.name, Fact: fact}] = strings.Map(xmlSafe, strings.ToValidUTF8(text[:min(len(text), maxText)], ""))
}

// xmlSafe replaces what a stock gmond would write into its XML unescaped. One odd
// member's name would then cost the whole cluster's metrics.
func xmlSafe(char rune) rune {
	if char < ' ' || char == '"' || char == '&' || char == '<' {
		return '_'
	}
	return char
}

func (g groupSheet) count(fact facts.Fact, count uint64) { g.word(fact, strconv.FormatUint(count, 10)) }

// parsed states a count that the system gave as text, if it is one.
func (g groupSheet) parsed(fact facts.Fact, text string) {
	if count, err := strconv.ParseUint(text, 10, 64); err == nil {
		g.count(fact, count)
	}
}

// countWhere counts the items that pass a test.
func countWhere[T any](items []T, passes func(T) bool) (count uint64) {
	for _, item := range items {
		if passes(item) {
			count++
		}
	}
	return count
}
