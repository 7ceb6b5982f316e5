package schedule

import (
	"slices"
	"strings"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
)

// Choice is a metric that a collection group names.
type Choice struct {
	Metric    *collect.Metric
	Title     string
	Threshold float64
}

// Miss is a metric block that chose nothing.
type Miss struct {
	conf.Metric
	Err error // set if its pattern gave up
}

// Menu is the metrics on offer, for groups to choose from.
type Menu struct {
	metrics []*collect.Metric
	byName  map[string]*collect.Metric
}

// NewMenu indexes the metrics. An exact name means the first that has it.
func NewMenu(metrics []*collect.Metric) Menu {
	m := Menu{metrics, make(map[string]*collect.Metric, len(metrics))}
	for _, metric := range slices.Backward(metrics) {
		m.byName[metric.Name] = metric
	}
	return m
}

// Choose returns the metrics that a group names, each once, and the group's
// blocks that name none.
func (m Menu) Choose(group conf.Group) (chosen []Choice, missed []Miss) {
	taken := map[string]bool{}
	for _, block := range group.Metrics {
		matches, err := m.matching(block)
		if len(matches) == 0 {
			missed = append(missed, Miss{block, err})
		}
		for _, match := range matches {
			if !taken[match.Metric.Name] {
				taken[match.Metric.Name] = true
				chosen = append(chosen, match)
			}
		}
	}
	return chosen, missed
}

func (m Menu) matching(block conf.Metric) (matches []Choice, _ error) {
	if block.NameMatch != nil {
		return m.matchingPattern(block)
	}
	if exact := m.byName[block.Name]; exact != nil {
		return []Choice{{exact, block.Title, block.ValueThreshold}}, nil
	}
	for _, metric := range m.metrics {
		if len(metric.Name) >= len(block.Name) && strings.EqualFold(metric.Name[:len(block.Name)], block.Name) {
			matches = append(matches, Choice{metric, block.Title, block.ValueThreshold})
		}
	}
	return matches, nil
}

func (m Menu) matchingPattern(block conf.Metric) (matches []Choice, _ error) {
	for _, metric := range m.metrics {
		groups, err := block.NameMatch.Match(metric.Name)
		if err != nil {
			return nil, err
		}
		if groups != nil {
			matches = append(matches, Choice{metric, expand(block.Title, groups), block.ValueThreshold})
		}
	}
	return matches, nil
}

// expand puts a match's groups in place of \1 to \9.
func expand(title string, groups []string) string {
	var replacements []string
	for i := 1; i < min(len(groups), 10); i++ {
		replacements = append(replacements, `\`+string(rune('0'+i)), groups[i])
	}
	return strings.NewReplacer(replacements...).Replace(title)
}

func (s *Scheduler) offered() (Menu, map[*collect.Metric]*worker) {
	var metrics []*collect.Metric
	owners := map[*collect.Metric]*worker{}
	for _, w := range s.workers {
		metrics = append(metrics, w.offered...)
		for _, metric := range w.offered {
			owners[metric] = w
		}
	}
	return NewMenu(metrics), owners
}

// choose matches the groups to what the modules offer now. Metrics that stay keep their state.
func (s *Scheduler) choose() {
	s.selected, s.relisted = true, false
	offered, owners := s.offered()
	for _, g := range s.groups {
		if !g.polled {
			chosen, _ := offered.Choose(g.Group)
			s.fill(g, chosen, func(metric *collect.Metric) *worker { return owners[metric] })
		}
	}
	s.index()
}

func (s *Scheduler) fill(g *group, chosen []Choice, owner func(*collect.Metric) *worker) {
	previous := g.byMetric
	g.entries, g.byMetric = nil, make(map[*collect.Metric]*entry, len(chosen))
	g.period = seconds(g.TimeThreshold)
	if s.Unheard && !g.polled {
		g.period = min(g.period, unheardPeriod)
	}
	for _, p := range g.parts {
		p.wanted = nil
	}
	for _, choice := range chosen {
		e := previous[choice.Metric]
		if e == nil {
			e = s.newEntry(choice, g.partOf(owner(choice.Metric)))
			e.part.behind = !g.polled
		}
		g.entries, g.byMetric[choice.Metric] = append(g.entries, e), e
		e.part.wanted = append(e.part.wanted, choice.Metric)
		if !g.polled {
			g.period = min(g.period, longestSilence(choice.Metric))
		}
	}
}

// longestSilence is how long a metric can go unsent. A receiver forgets it at its
// DMAX, and unless it is a constant, takes it to have stopped after its TMAX.
func longestSilence(metric *collect.Metric) int64 {
	const shortestTMax = 10
	longest := int64(never)
	if metric.DMax > 0 {
		longest = max(int64(metric.DMax)/2, 1)
	}
	if metric.TMax > 0 && metric.Slope != model.SlopeZero {
		longest = min(longest, max(int64(metric.TMax), shortestTMax))
	}
	return longest
}

func (s *Scheduler) warnUnmatched() {
	s.warned = true
	offered, _ := s.offered()
	for _, g := range s.groups {
		_, missed := offered.Choose(g.Group)
		for _, miss := range missed {
			name := miss.Name
			if miss.NameMatch != nil {
				name = miss.NameMatch.String()
			}
			if miss.Err != nil {
				s.Log.Warn("a name_match is skipped; write it more simply", "pattern", name, "at", miss.Pos, "error", miss.Err)
			} else {
				s.Log.Warn("no loaded module offers this metric yet; gmond -m lists those on offer", "metric", name, "at", miss.Pos)
			}
		}
	}
}
