package model

import (
	"math"
	"strconv"
)

// Summary totals the hosts of a cluster or grid.
type Summary struct {
	Up, Down int
	Metrics  []Sum
}

// Sum is one numeric metric added over the hosts that are up.
type Sum struct {
	*Descriptor // of the first contributor
	Sum         float64
	Num         int // contributors; never 0, as a metric that nobody reports is left out
	// Rate is the per-second rate of a counter, added over the Rated hosts that
	// have one. Unlike Sum, it does not jump when a host joins or leaves.
	Rate  float64
	Rated int

	decimals uint8 // the most that any contributor had
}

// Add adds one host's value, and reports whether it was a usable number.
func (s *Sum) Add(text string) bool {
	number, decimals, ok := parseDecimal(text)
	if !ok || math.IsInf(s.Sum+number, 0) {
		return false
	}
	s.Sum += number
	s.Num++
	s.decimals = max(s.decimals, decimals)
	return true
}

// Merge adds the same metric's sum over other hosts.
func (s *Sum) Merge(other Sum) {
	if math.IsInf(s.Sum+other.Sum, 0) {
		return
	}
	s.Sum += other.Sum
	s.Num += other.Num
	s.Rate += other.Rate
	s.Rated += other.Rated
	s.decimals = max(s.decimals, other.decimals)
}

// Text writes the sum with as many decimals as its most precise contributor.
func (s Sum) Text() string {
	if s.decimals == anyDecimals || math.Abs(s.Sum) >= 1e21 {
		return strconv.FormatFloat(s.Sum, 'g', 15, 64)
	}
	return strconv.FormatFloat(s.Sum, 'f', int(s.decimals), 64)
}

// History returns what is kept in the summary's history: the total, or for a
// counter the rate. With no hosts it is unknown.
func (s Sum) History() (value float64, hosts int) {
	if s.Slope.IsRate() {
		return s.Rate, s.Rated
	}
	return s.Sum, s.Num
}

// Metric finds a sum by name.
func (s Summary) Metric(name string) (Sum, bool) {
	for _, sum := range s.Metrics {
		if sum.Name == name {
			return sum, true
		}
	}
	return Sum{}, false
}

// MergeSummaries adds summaries of different hosts. It may return one of them.
func MergeSummaries(parts []Summary) Summary {
	if len(parts) == 1 {
		return parts[0]
	}
	var merged Summary
	index := map[string]int{}
	for _, part := range parts {
		merged.Up += part.Up
		merged.Down += part.Down
		for _, sum := range part.Metrics {
			if i, found := index[sum.Name]; found {
				merged.Metrics[i].Merge(sum)
			} else {
				index[sum.Name] = len(merged.Metrics)
				merged.Metrics = append(merged.Metrics, sum)
			}
		}
	}
	return merged
}
