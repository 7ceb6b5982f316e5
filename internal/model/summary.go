package model

import (
	"math"
	"strconv"
)

// AwaitSourceFor is how long, in seconds, the grid's sums are unknown for want of a
// source that has stopped answering. After that they are sums of the rest.
const AwaitSourceFor = 900

// Summary totals the hosts of a cluster or grid.
type Summary struct {
	Up, Down int
	Metrics  []Sum
	// Awaited are the metrics that lack a host which is probably still sending them. In a snapshot they are sorted.
	Awaited []string
	// Unlike are the metrics that leave out senders who mean something else by the name.
	Unlike []string
	// Lacking means that hosts are awaited of which not even the metrics' names are known.
	Lacking bool
}

// Sum is one numeric metric added over the hosts that are up and still send it.
type Sum struct {
	*Descriptor // of the first contributor
	Sum         float64
	Num         int // contributors; never 0, as a metric that nobody reports is left out
	// Rate is the per-second rate of a counter, added over the Rated hosts that
	// have one. Unlike Sum, it does not jump when a host joins or leaves.
	Rate  float64
	Rated int
	// Partial means that it lacks a part which is not known to have stopped, so the true sum is unknown.
	Partial bool

	// Vouched means that the gmetad which made the sum has passed on its Rate, Rated and Partial.
	Vouched bool

	decimals uint8 // the most that any contributor had
}

// Add adds one host's value, and reports whether it was a usable number.
func (s *Sum) Add(text string) bool {
	number, decimals, ok := parseDecimal(text)
	return ok && s.add(number, decimals)
}

// AddPlain is Add for what ParsePlain has read. It refuses a number with too many digits.
func (s *Sum) AddPlain(digits int64, decimals int) bool {
	number, exact := plainFloat(digits, decimals)
	return exact && s.add(number, uint8(decimals))
}

func (s *Sum) add(number float64, decimals uint8) bool {
	if math.IsInf(s.Sum+number, 0) {
		return false
	}
	s.Sum += number
	s.Num++
	s.decimals = max(s.decimals, decimals)
	return true
}

// Merge adds the same metric's sum over other hosts, whose units are factor times ours.
func (s *Sum) Merge(other Sum, factor float64) {
	if math.IsInf(s.Sum+factor*other.Sum, 0) {
		s.Partial = true
		return
	}
	s.Sum += factor * other.Sum
	s.Num += other.Num
	s.Rate += factor * other.Rate
	s.Rated += other.Rated
	s.Partial = s.Partial || other.Partial
	if s.decimals = max(s.decimals, other.decimals); factor != 1 {
		s.decimals = anyDecimals
	}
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
	switch {
	case s.Partial:
		return 0, 0
	case s.Slope.IsRate():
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

// Names lists the metrics that are summed.
func (s Summary) Names() []string {
	names := make([]string, len(s.Metrics))
	for i, sum := range s.Metrics {
		names[i] = sum.Name
	}
	return names
}

func (s Summary) footprint() int64 { return int64(500 + 80*len(s.Metrics) + 100*len(s.Awaited)) }
