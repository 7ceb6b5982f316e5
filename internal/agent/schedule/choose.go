package schedule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect"
)

// Choice is a metric that a collection group names.
type Choice struct {
	Metric    *collect.Metric
	Title     string
	Threshold float64
}

// Choose returns the offered metrics that a group names, each once, and the
// group's blocks that name none.
func Choose(group conf.Group, offered []*collect.Metric) (chosen []Choice, unmatched []conf.Metric) {
	taken := map[string]bool{}
	for _, block := range group.Metrics {
		matches := matching(block, offered)
		if len(matches) == 0 {
			unmatched = append(unmatched, block)
		}
		for _, metric := range matches {
			if !taken[metric.Name] {
				taken[metric.Name] = true
				chosen = append(chosen, Choice{metric, titleOf(block, metric), block.ValueThreshold})
			}
		}
	}
	return chosen, unmatched
}

func matching(block conf.Metric, offered []*collect.Metric) (matches []*collect.Metric) {
	fits := func(name string) bool {
		return len(name) >= len(block.Name) && strings.EqualFold(name[:len(block.Name)], block.Name)
	}
	if block.NameMatch != nil {
		fits = block.NameMatch.MatchString
	} else if i := slices.IndexFunc(offered, func(m *collect.Metric) bool { return m.Name == block.Name }); i >= 0 {
		return offered[i : i+1]
	}
	for _, metric := range offered {
		if fits(metric.Name) {
			matches = append(matches, metric)
		}
	}
	return matches
}

func titleOf(block conf.Metric, metric *collect.Metric) string {
	if block.NameMatch == nil || block.Title == "" {
		return block.Title
	}
	var replacements []string
	for i, text := range block.NameMatch.FindStringSubmatch(metric.Name) {
		if i >= 1 && i <= 9 {
			replacements = append(replacements, `\`+string(rune('0'+i)), text)
		}
	}
	return strings.NewReplacer(replacements...).Replace(block.Title)
}

func (s *Scheduler) offered() (metrics []*collect.Metric, owners map[*collect.Metric]*worker) {
	owners = map[*collect.Metric]*worker{}
	for _, w := range s.workers {
		metrics = append(metrics, w.offered...)
		for _, metric := range w.offered {
			owners[metric] = w
		}
	}
	return metrics, owners
}

// choose matches the groups to what the modules offer now. Metrics that stay keep their state.
func (s *Scheduler) choose() {
	s.selected, s.relisted = true, false
	offered, owners := s.offered()
	for _, g := range s.groups {
		if !g.polled {
			chosen, _ := Choose(g.Group, offered)
			s.fill(g, chosen, func(metric *collect.Metric) *worker { return owners[metric] })
		}
	}
	s.index()
}

func (s *Scheduler) fill(g *group, chosen []Choice, owner func(*collect.Metric) *worker) {
	previous := g.byMetric
	g.entries, g.byMetric = nil, make(map[*collect.Metric]*entry, len(chosen))
	g.period = seconds(g.TimeThreshold)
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
		if life := int64(choice.Metric.DMax); life > 0 && !g.polled {
			g.period = max(min(g.period, life/2), 1)
		}
	}
}

func (s *Scheduler) warnUnmatched() {
	s.warned = true
	offered, _ := s.offered()
	for _, g := range s.groups {
		_, unmatched := Choose(g.Group, offered)
		for _, block := range unmatched {
			var pattern string
			if block.NameMatch != nil {
				pattern = block.NameMatch.String()
			}
			s.Log.Warn("no loaded module offers this metric yet; gmond -m lists those on offer",
				"metric", cmp.Or(pattern, block.Name), "at", block.Pos)
		}
	}
}
