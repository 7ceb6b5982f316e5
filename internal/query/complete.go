package query

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/export"
)

// Completion is what may stand in place of the end of an unfinished expression.
type Completion struct {
	Typed   string   `json:"typed"` // the end that a choice replaces
	Choices []Choice `json:"choices"`
}

// Choice is a metric, function, label or value.
type Choice struct {
	Text string `json:"text"`
	Kind string `json:"kind"`
}

const (
	maxChoices = 30
	// completeFrom is how lately a name must have had samples to be offered.
	completeFrom = time.Hour

	// settled is any text with its strings and selectors closed.
	quoted  = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`"
	braced  = `(?:[^"'{}` + "`]|" + quoted + `)*?`
	settled = `^(?:[^"'{` + "`]|" + quoted + `|\{` + braced + `\})*?`
)

// The places where a cursor can be.
var (
	inValue    = regexp.MustCompile(settled + `([\w:]*)\s*\{` + braced + `(\w+)\s*(?:=|!=|=~|!~)\s*"(?:[^"\\]*\|)?([^"\\|]*)$`)
	inSelector = regexp.MustCompile(settled + `([\w:]*)\s*\{(?:` + braced + `,)?\s*(\w*)$`)
	inGrouping = regexp.MustCompile(settled + `\b(?:by|without|on|ignoring)\s*\((?:[\w\s,]*,)?\s*(\w*)$`)
	inName     = regexp.MustCompile(settled + `\b([a-zA-Z_][\w:]*)$`)
)

var aggregations = strings.Fields("avg bottomk count count_values group max min quantile stddev stdvar sum topk")

// Complete offers names for the place at which an expression breaks off.
func (e *Engine) Complete(ctx context.Context, text string, now time.Time) (Completion, error) {
	of := func(family string) Match {
		match := Match{Start: now.Add(-completeFrom).UnixMilli(), End: now.UnixMilli()}
		if family != "" {
			match.Selectors = [][]*labels.Matcher{{labels.MustNewMatcher(labels.MatchEqual, export.NameLabel, family)}}
		}
		return match
	}
	labelNames := func(family, typed string) (Completion, error) {
		names, err := e.LabelNames(ctx, of(family))
		return best(typed, choicesOf("label", slices.DeleteFunc(names, func(name string) bool { return name == export.NameLabel }))), err
	}
	if parts := inValue.FindStringSubmatch(text); parts != nil {
		values, err := e.LabelValues(ctx, parts[2], of(parts[1]))
		for i, value := range values {
			literal := strconv.Quote(value)
			values[i] = literal[1 : len(literal)-1]
		}
		return best(parts[3], choicesOf("value", values)), err
	}
	if parts := inSelector.FindStringSubmatch(text); parts != nil {
		return labelNames(parts[1], parts[2])
	}
	if parts := inGrouping.FindStringSubmatch(text); parts != nil {
		return labelNames("", parts[1])
	}
	if parts := inName.FindStringSubmatch(text); parts != nil {
		families, err := e.LabelValues(ctx, export.NameLabel, of(""))
		return best(parts[1], slices.Concat(choicesOf("metric", families), choicesOf("function", functions()))), err
	}
	return best("", nil), nil
}

func functions() []string {
	names := slices.Clone(aggregations)
	for name, function := range parser.Functions {
		if !function.Experimental {
			names = append(names, name)
		}
	}
	return names
}

func choicesOf(kind string, texts []string) []Choice {
	choices := make([]Choice, len(texts))
	for i, text := range texts {
		choices[i] = Choice{text, kind}
	}
	return choices
}

// best keeps the choices that hold what was typed, the earlier in them the better.
func best(typed string, choices []Choice) Completion {
	place := func(c Choice) int { return strings.Index(strings.ToLower(c.Text), strings.ToLower(typed)) }
	choices = slices.DeleteFunc(choices, func(c Choice) bool { return place(c) < 0 })
	slices.SortFunc(choices, func(x, y Choice) int { return cmp.Or(place(x)-place(y), strings.Compare(x.Text, y.Text)) })
	return Completion{typed, append([]Choice{}, choices[:min(len(choices), maxChoices)]...)}
}
