package conf

import (
	"errors"
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchLimit bounds one match by a pattern that backtracks.
const matchLimit = time.Second

// ErrSlowPattern is the error of a pattern that gave up on a name.
var ErrSlowPattern = errors.New("the pattern backtracks too much")

// Pattern is a name_match expression, which stock gives to PCRE. Package regexp
// runs those that it can, in linear time, and a backtracking engine the rest.
type Pattern struct {
	text         string
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

func (p *Pattern) String() string { return p.text }

// Match returns the first match in name and then its groups, or nil if there is none.
func (p *Pattern) Match(name string) ([]string, error) {
	if p.linear != nil {
		return p.linear.FindStringSubmatch(name), nil
	}
	match, err := p.backtracking.FindStringMatch(name)
	if err != nil {
		return nil, ErrSlowPattern
	}
	var groups []string
	if match != nil {
		for _, group := range match.Groups() {
			groups = append(groups, group.String())
		}
	}
	return groups, nil
}

// pattern refuses a broken expression. One that only PCRE can read works in
// stock, so it costs its own metrics and no more: the pattern is then nil.
func (l *loader) pattern(pos Pos, text string) (*Pattern, error) {
	linear, err := regexp.Compile(text)
	if err == nil {
		return &Pattern{text: text, linear: linear}, nil
	}
	// The other engine numbers named groups last, and takes some escapes for plain letters.
	unnamed := regexp.MustCompile(`\(\?P?<\w+>`).ReplaceAllString(text, "(")
	backtracking, err := regexp2.Compile(unnamed, regexp2.RE2)
	switch {
	case regexp.MustCompile(`^(?:[^\\]|\\.)*?\\[ghHkKNQRVX]`).MatchString(text),
		err != nil && regexp.MustCompile(`[*+?}]\+|\(\*|\(\?(?:[|&R]|[-+]?\d|P[>=])`).MatchString(text):
		l.warn(pos, `name_match: this PCRE extension is not supported, so the metric is skipped; `+
			`keep to look-around, (?>...) and \1 to \9`)
		return nil, nil
	case err != nil:
		return nil, pos.errorf("name_match: %w", err)
	}
	backtracking.MatchTimeout = matchLimit
	return &Pattern{text: text, backtracking: backtracking}, nil
}
