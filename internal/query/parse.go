package query

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/prometheus/promql/parser"
)

// PrometheusVersion is the release that the engine is from.
const PrometheusVersion = "3.16.0"

// Parser reads the PromQL that gmetad evaluates: Prometheus's, without its experiments.
func Parser() parser.Parser { return boundedParser{parser.NewParser(parser.Options{})} }

// maxTokens is far more than any dashboard's query has. Checking an expression takes time by the square of its depth.
const maxTokens = 5000

type boundedParser struct{ parser.Parser }

func (p boundedParser) ParseExpr(expr string) (parser.Expr, error) {
	if len(expr) > maxTokens {
		lexer, token := parser.Lex(expr), parser.Item{}
		for count := 0; token.Typ != parser.EOF && token.Typ != parser.ERROR; count++ {
			if count > maxTokens {
				return nil, fmt.Errorf("the expression has over %d names, numbers and signs; match many values with one pattern, as in host=~\"a|b\"", maxTokens)
			}
			lexer.NextItem(&token)
		}
	}
	return p.Parser.ParseExpr(expr)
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
