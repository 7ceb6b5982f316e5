package aggregate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// gmond lists a name once for each address that it is sent from. That is one
// machine with several addresses, or by mistake several machines. Either way the
// host keeps to one address for as long as that is heard, so that its values do
// not swing between two machines.

// combine makes one report of a poll's entries for the host, and notes whose each metric is.
func (p *part) combine(h *host, entries []*model.Host) (report *model.Host, senders map[string]string) {
	report = slices.MaxFunc(entries, func(x, y *model.Host) int { return cmp.Compare(h.standing(x), h.standing(y)) })
	index, senders := make(map[string]int, len(report.Metrics)), map[string]string{}
	report.Metrics = distinct(report.Metrics)
	for i, metric := range report.Metrics {
		index[metric.Name] = i
	}
	for _, entry := range entries {
		if entry == report || report.Up && !entry.Up {
			continue
		}
		twins := startedApart(report, entry)
		for _, metric := range entry.Metrics {
			i, shared := index[metric.Name]
			if !shared {
				i, index[metric.Name], report.Metrics = len(report.Metrics), len(report.Metrics), append(report.Metrics, metric)
			}
			own, elsewhere := report.Metrics[i], entry.IP != report.IP
			twins = twins || elsewhere && metric.Updated == own.Updated && metric.Value != own.Value
			if !shared || metric.Updated > own.Updated+2*promised(own.Descriptor)*int64(oneIf(elsewhere)) {
				report.Metrics[i], senders[metric.Name] = metric, entry.IP
			}
		}
		if twins {
			p.complainOfTwins(report, entry)
		}
		if report.Started == 0 {
			report.Started, report.Location = entry.Started, entry.Location
		}
	}
	return report, senders
}

// standing ranks an entry by when it was heard. The address being followed may miss a heartbeat.
func (h *host) standing(entry *model.Host) int64 {
	if entry.IP == h.IP {
		return entry.Heard + 2*int64(entry.TMax)
	}
	return entry.Heard
}

// startedApart reports whether two gmonds are running side by side. One that was
// restarted at a new address began after the other was last heard.
func startedApart(x, y *model.Host) bool {
	early, late := min(x.Started, y.Started), max(x.Started, y.Started)
	return x.Up && y.Up && x.IP != y.IP && early != 0 && late-early > startJitter && min(x.Reported, y.Reported) > late
}

func (p *part) complainOfTwins(followed, other *model.Host) {
	p.complain(fmt.Sprintf("Two machines report as %.100q in %.100q: %.100s, which is followed, and %.100s. Give each a name of its own.",
		followed.Name, p.group.name, followed.IP, other.IP))
}
