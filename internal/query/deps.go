// Package query evaluates PromQL over history.
package query

import (
	_ "github.com/prometheus/prometheus/model/rulefmt" // Rules are in this format.
	_ "github.com/prometheus/prometheus/promql"        // The engine.
)
