package param

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

// maxPatternSize bounds the work of matching one name. A list of 500 host names fits.
const maxPatternSize = 10000

// Patterns are unanchored, case-blind regular expressions.
type Patterns []*regexp.Regexp

// Compile prepares patterns, and refuses ones that would be slow to match.
func Compile(texts ...string) (Patterns, error) {
	var patterns Patterns
	size := 0
	for _, text := range texts {
		if size+len(text) > maxPatternSize {
			return nil, errors.New("the pattern is too long; shorten it")
		}
		parsed, err := syntax.Parse(text, syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("%w; use RE2 syntax, which has no look-around or back-references", err)
		}
		if size += max(len(text), expandedSize(parsed)); size > maxPatternSize {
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
