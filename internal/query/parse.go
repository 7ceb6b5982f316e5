package query

import "github.com/prometheus/prometheus/promql/parser"

// Parser reads the PromQL that gmetad evaluates: Prometheus's, without its experiments.
func Parser() parser.Parser { return parser.NewParser(parser.Options{}) }
