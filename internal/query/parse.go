package query

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/strutil"

	"github.com/ganglion/ganglion/internal/pattern"
)

// PrometheusVersion is the release that the engine is from.
const PrometheusVersion = "3.16.0"

// Parser reads the PromQL that gmetad evaluates: Prometheus's, without its experiments.
func Parser() parser.Parser { return boundedParser{parser.NewParser(parser.Options{})} }

// maxTokens is far more than any dashboard's query has. Checking an expression takes time by the square of its depth.
const maxTokens = 5000

type boundedParser struct{ parser.Parser }

func (p boundedParser) ParseExpr(expr string) (parser.Expr, error) {
	if err := checkSize(expr); err != nil {
		return nil, err
	}
	return p.Parser.ParseExpr(expr)
}

func (p boundedParser) ParseMetricSelector(selector string) ([]*labels.Matcher, error) {
	if err := checkSize(selector); err != nil {
		return nil, err
	}
	return p.Parser.ParseMetricSelector(selector)
}

var errPattern = errors.New("a pattern repeats too much; simplify it")

// checkSize comes before parsing, which compiles the selectors' patterns. A long list of values is fine.
func checkSize(expr string) error {
	lexer, token, repeated := parser.Lex(expr), parser.Item{}, 0
	for count := 0; token.Typ != parser.EOF && token.Typ != parser.ERROR; count++ {
		if count > maxTokens {
			return fmt.Errorf("the expression has over %d names, numbers and signs; match many values with one pattern, as in host=~\"a|b\"", maxTokens)
		}
		before := token
		if lexer.NextItem(&token); token.Typ == parser.COMMENT {
			token = before
		} else if token.Typ == parser.STRING && (before.Typ == parser.EQL_REGEX || before.Typ == parser.NEQ_REGEX) && strings.ContainsAny(token.Val, `{?*+\`) {
			text, _ := strutil.Unquote(token.Val)
			size, err := patternSize(text)
			if repeated += max(size-len(text), 0); err != nil || repeated > pattern.MaxSize {
				return errPattern
			}
		}
	}
	return nil
}

// patternSize leaves faults of syntax for the parser or the engine to report.
func patternSize(text string) (size int, err error) {
	if parsed, _ := syntax.Parse(text, syntax.Perl); parsed != nil {
		if inARow, _ := pattern.OptionalParts(parsed); inARow > pattern.MaxOptionsInARow {
			return 0, errPattern
		}
		size = pattern.ExpandedSize(parsed)
	}
	return size, nil
}

// Fault is why an expression cannot be drawn, and the expression cut around the part that is to blame.
type Fault struct {
	Message string `json:"message"`
	Before  string `json:"before"`
	Text    string `json:"text"`
	After   string `json:"after"`
}

// FaultIn returns the first fault in an expression for a graph, or nil. An empty one has none.
func FaultIn(expr string) *Fault {
	parsed, err := Parser().ParseExpr(expr)
	faults, located := errors.AsType[parser.ParseErrors](err)
	switch {
	case strings.TrimSpace(expr) == "":
		return nil
	case located && len(faults) > 0:
		from := min(max(int(faults[0].PositionRange.Start), 0), len(expr))
		to := min(max(int(faults[0].PositionRange.End), from), len(expr))
		for to < len(expr) && !utf8.RuneStart(expr[to]) {
			to++
		}
		return &Fault{faults[0].Err.Error(), expr[:from], expr[from:to], expr[to:]}
	case err != nil:
		return &Fault{Message: err.Error(), Text: expr}
	case parsed.Type() == parser.ValueTypeMatrix:
		return &Fault{Message: "a range cannot be drawn as it is; put it in a function such as rate or avg_over_time", Text: expr}
	case parsed.Type() == parser.ValueTypeString:
		return &Fault{Message: "text cannot be drawn", Text: expr}
	}
	return nil
}
