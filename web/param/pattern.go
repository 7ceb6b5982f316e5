package param

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

// These bound the work of matching one name. A list of 500 host names fits.
const (
	maxPatternSize = 10000
	// Each optional part keeps one more way of matching open at every letter.
	maxOptionsInARow = 150
	maxOptions       = 1000
)

var errTooLong = errors.New("the pattern is too long; shorten it")

// Patterns are unanchored, case-blind regular expressions.
type Patterns []*regexp.Regexp

// Compile prepares patterns, and refuses ones that would be slow to match.
func Compile(texts ...string) (Patterns, error) {
	var patterns Patterns
	size, options := 0, 0
	for _, text := range texts {
		if size+len(text) > maxPatternSize {
			return nil, errTooLong
		}
		parsed, err := syntax.Parse(text, syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("%w; use RE2 syntax, which has no look-around or back-references", err)
		}
		inARow, all := optionalParts(parsed)
		size, options = size+max(len(text), expandedSize(parsed)), options+all
		if size > maxPatternSize || inARow > maxOptionsInARow || options > maxOptions {
			return nil, errors.New("the pattern repeats too much; simplify it")
		}
		pattern, err := regexp.Compile("(?i)" + text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

func expandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// optionalParts counts the uses of ?, * and +, with repeats written out: the most
// in any one alternative, and all.
func optionalParts(re *syntax.Regexp) (inARow, all int) {
	for _, sub := range re.Sub {
		subInARow, subAll := optionalParts(sub)
		if all += subAll; re.Op == syntax.OpAlternate {
			inARow = max(inARow, subInARow)
		} else {
			inARow += subInARow
		}
	}
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		return inARow + 1, all + 1
	case syntax.OpRepeat:
		copies, own := max(re.Min, re.Max, 1), max(re.Max-re.Min, -min(re.Max, 0)) // Max is -1 for no limit
		return copies*inARow + own, copies*all + own
	}
	return inARow, all
}

// Match reports whether any pattern matches. No patterns match everything.
func (p Patterns) Match(name string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(re *regexp.Regexp) bool { return re.MatchString(name) })
}

// Patterns returns all of a parameter's values as patterns.
func (r *Reader) Patterns(name string) Patterns {
	patterns, err := Compile(r.List(name)...)
	if err != nil {
		r.Fail(name, "%v", err)
	}
	return patterns
}
