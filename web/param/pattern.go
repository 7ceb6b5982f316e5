package param

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/ganglion/ganglion/internal/pattern"
)

// maxOptions bounds the optional parts of all of a parameter's patterns.
const maxOptions = 1000

var errTooLong = errors.New("the pattern is too long; shorten it")

// Patterns are unanchored, case-blind regular expressions.
type Patterns []*regexp.Regexp

// Compile prepares patterns, and refuses ones that would be slow to match.
func Compile(texts ...string) (Patterns, error) {
	var patterns Patterns
	size, options := 0, 0
	for _, text := range texts {
		if size+len(text) > pattern.MaxSize {
			return nil, errTooLong
		}
		parsed, err := syntax.Parse(text, syntax.Perl)
		if err != nil {
			return nil, fmt.Errorf("%w; use RE2 syntax, which has no look-around or back-references", err)
		}
		inARow, all := pattern.OptionalParts(parsed)
		size, options = size+max(len(text), pattern.ExpandedSize(parsed)), options+all
		if size > pattern.MaxSize || inARow > pattern.MaxOptionsInARow || options > maxOptions {
			return nil, errors.New("the pattern repeats too much; simplify it")
		}
		compiled, err := regexp.Compile("(?i)" + text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, compiled)
	}
	return patterns, nil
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
