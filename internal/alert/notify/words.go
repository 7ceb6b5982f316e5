package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/severity"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/hostlist"
	"github.com/ganglion/ganglion/internal/model"
)

// Limits in bytes or lines, which keep a message readable whatever it is about.
const (
	maxTitle    = 200
	maxLine     = 500
	maxHostList = 2000
	maxExamples = 3
	maxChanges  = 5
	maxGroups   = 30
)

func (m message) split() (firing, resolved []*alert.Alert) {
	for _, a := range m.news {
		if a.State == alert.Firing {
			firing = append(firing, a)
		} else {
			resolved = append(resolved, a)
		}
	}
	return firing, resolved
}

// subject is the bad news if there is any, and otherwise the good.
func (m message) subject() []*alert.Alert {
	if firing, _ := m.split(); firing != nil {
		return firing
	}
	return m.news
}

func (m message) status() string { return string(m.subject()[0].State) }

func (m message) level() (worst severity.Level) {
	for _, a := range m.subject() {
		worst = max(worst, severity.Of(a.Severity()))
	}
	return worst
}

// headword is Resolved only if the trouble is known to be over.
func (m message) headword() string {
	switch {
	case m.status() == string(alert.Firing):
		return [...]string{"Info", "Warning", "Critical"}[m.level()]
	case slices.ContainsFunc(m.news, func(a *alert.Alert) bool { return a.Ending != alert.Recovered }):
		return "Ended"
	}
	return "Resolved"
}

func (m message) clusters() []string { return labelValues(m.news, alert.ClusterLabel) }

// title is one line.
func (m message) title() string {
	groups := byGroup(m.subject())
	title := groupTitle(groups[0])
	if len(groups) > 1 {
		title = fmt.Sprintf("%d alerts of %d kinds, first: %s", len(m.subject()), len(groups), title)
	}
	return clip(title, maxTitle)
}

// body is plain text. Nothing from an alert can start a line of it but the alert's own summary.
func (m message) body() string {
	firing, resolved := m.split()
	var paragraphs []string
	for _, alerts := range [][]*alert.Alert{firing, resolved} {
		switch groups := byGroup(alerts); len(groups) {
		case 0:
		case 1:
			paragraphs = append(paragraphs, strings.Join(groupText(groups[0]), "\n"))
		default:
			paragraphs = append(paragraphs, strings.Join(overview(groups), "\n"))
		}
	}
	if len(m.still) > 0 {
		paragraphs = append(paragraphs, "Still firing: "+groupTitle(m.still))
	}
	return strings.Join(paragraphs, "\n\n")
}

// byGroup sorts alerts into their groups, the worst and largest first.
func byGroup(alerts []*alert.Alert) (groups [][]*alert.Alert) {
	index := map[string]int{}
	for _, a := range alerts {
		key := groupLabels(a).String()
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], a)
	}
	slices.SortStableFunc(groups, func(a, b []*alert.Alert) int {
		return cmp.Or(cmp.Compare(severity.Of(b[0].Severity()), severity.Of(a[0].Severity())), len(b)-len(a))
	})
	return groups
}

func summaryOf(a *alert.Alert) string {
	summary := cmp.Or(a.Annotations[alert.Summary], a.Name())
	if a.Host() != "" && !mentions(summary, a.Host()) {
		summary += " on " + a.Host()
	}
	if !mentions(summary, a.Cluster()) {
		summary += inCluster(a)
	}
	return oneLine(summary)
}

// inCluster says nothing of a cluster that was never given a name.
func inCluster(a *alert.Alert) string {
	if a.Cluster() == "" || a.Cluster() == model.Unspecified {
		return ""
	}
	return " in " + a.Cluster()
}

// mentions reports whether a name stands in a text by itself, and not as db does in mongodb or db1.
func mentions(text, name string) bool {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' }
	parts := strings.Split(text, name)
	for i := 1; i < len(parts); i++ {
		before, _ := utf8.DecodeLastRuneInString(parts[i-1])
		after, _ := utf8.DecodeRuneInString(parts[i])
		if !inName(before) && !inName(after) {
			return true
		}
	}
	return false
}

// headline gives a verdict its reason too, since a state such as unknown says little by itself.
func headline(a *alert.Alert) string {
	if reason := a.Annotations[alert.Description]; a.Cause.Kind == alert.ByVerdict && reason != "" {
		return oneLine(summaryOf(a) + "; " + reason)
	}
	return summaryOf(a)
}

func groupTitle(group []*alert.Alert) string {
	first, hosts := group[0], len(labelValues(group, alert.HostLabel))
	switch {
	case len(group) == 1:
		return headline(first)
	case hosts == 1:
		return fmt.Sprintf("%s (and %d more like it)", headline(first), len(group)-1)
	}
	what := fmt.Sprintf("%s on %d hosts", first.Name(), hosts)
	if condition, ok := strings.CutPrefix(first.Name(), "GanglionHost"); ok && first.Cause.Kind == alert.ByHost {
		what = fmt.Sprintf("%d hosts %s", hosts, strings.ToLower(condition))
	}
	return oneLine(what + inCluster(first) + ": " + hostsOf(group, maxLine/2))
}

// groupText gives the cause, since when, what changed before and what to look at.
func groupText(group []*alert.Alert) []string {
	first, since := group[0], earliest(group)
	lines := []string{groupTitle(group)}
	if hosts := hostsOf(group, maxHostList); !strings.Contains(lines[0], hosts) {
		lines = append(lines, "Hosts: "+hosts)
	}
	examples := group
	if first.Cause.Kind == alert.ByHost {
		examples = nil // The title says it all.
	}
	for _, a := range examples[:min(len(examples), maxExamples)] {
		description := oneLine(a.Annotations[alert.Description])
		switch {
		case len(group) > 1:
			lines = append(lines, "  - "+strings.TrimSuffix(summaryOf(a)+": "+description, ": "))
		case description != "" && a.State == alert.Resolved:
			lines = append(lines, "While it lasted: "+description)
		case description != "":
			lines = append(lines, "Cause: "+description)
		}
	}
	if more := len(examples) - maxExamples; more > 0 {
		lines = append(lines, fmt.Sprintf("  - and %d more", more))
	}
	if first.State == alert.Resolved {
		ended := slices.MaxFunc(group, func(a, b *alert.Alert) int { return cmp.Compare(a.Ended, b.Ended) }).Ended
		lines[0] = "Over: " + lines[0]
		lines = append(lines, fmt.Sprintf("From %s to %s (%s)", moment(since), moment(ended), health.Duration(ended-since)))
		for _, a := range group {
			if why := endingText(a.Ending); why != "" && !slices.Contains(lines, why) {
				lines = append(lines, why)
			}
		}
		return lines
	}
	lines = append(lines, "Since: "+moment(since))
	if before := changesBefore(group); before != nil {
		lines = append(lines, "Just before:\n  - "+strings.Join(before, "\n  - "))
	}
	if advice := first.Annotations[alert.Advice]; advice != "" {
		lines = append(lines, "Look at: "+oneLine(advice))
	}
	return lines
}

// overview has a line for each group.
func overview(groups [][]*alert.Alert) []string {
	lines := []string{"Firing:"}
	if groups[0][0].State == alert.Resolved {
		lines[0] = "Over:"
	}
	for _, group := range groups[:min(len(groups), maxGroups)] {
		lines = append(lines, fmt.Sprintf("  - [%s] %s, since %s", severity.Of(group[0].Severity()), groupTitle(group), moment(earliest(group))))
	}
	if more := len(groups) - maxGroups; more > 0 {
		lines = append(lines, fmt.Sprintf("  - and %d more kinds, which the Alerts page lists", more))
	}
	return lines
}

func endingText(ending alert.Ending) string {
	switch ending {
	case alert.Superseded:
		return "It has not recovered: it is in another bad state now."
	case alert.HostGone:
		return "It was not seen to recover: what it was about has been retired."
	case alert.SeriesGone:
		return "It was not seen to recover: the host no longer reports that metric."
	case alert.RuleRemoved:
		return "It was not seen to recover: its rule was removed or turned off."
	case forgotten:
		return "It was not seen to recover: gmetad lost its record, and has not raised it again."
	default:
		return ""
	}
}

// changesBefore tells each change once, with all the hosts that had it, the latest first.
func changesBefore(group []*alert.Alert) (lines []string) {
	type shared struct {
		alert.Change
		hosts []string
	}
	var changes []*shared
	byText := map[string]*shared{}
	for _, a := range group {
		for _, change := range a.Before {
			key := change.Text
			if change.Host != "" {
				key = strings.Replace(key, change.Host, "\x00", 1)
			}
			if byText[key] == nil {
				byText[key] = &shared{Change: change}
				changes = append(changes, byText[key])
			}
			byText[key].hosts = append(byText[key].hosts, change.Host)
		}
	}
	slices.SortStableFunc(changes, func(a, b *shared) int { return cmp.Compare(b.Time, a.Time) })
	for _, change := range changes[:min(len(changes), maxChanges)] {
		text := change.Text
		if hosts := clip(hostlist.Fold(slices.Compact(slices.Sorted(slices.Values(change.hosts)))), maxLine/2); change.Host != "" {
			if text = strings.Replace(text, change.Host, hosts, 1); !strings.Contains(change.Text, change.Host) {
				text = hosts + ": " + text
			}
		}
		lines = append(lines, time.Unix(change.Time, 0).Format("15:04:05 ")+oneLine(text))
	}
	return lines
}

func moment(unix int64) string { return time.Unix(unix, 0).Format("2006-01-02 15:04:05 MST") }

func earliest(alerts []*alert.Alert) int64 {
	return slices.MinFunc(alerts, func(a, b *alert.Alert) int { return cmp.Compare(a.Since, b.Since) }).Since
}

func labelValues(alerts []*alert.Alert, name string) []string {
	values := make([]string, len(alerts))
	for i, a := range alerts {
		values[i] = a.Labels[name]
	}
	slices.Sort(values)
	return slices.Clone(slices.Compact(values))
}

// sharedLabel returns a label's value if all the alerts have the same.
func sharedLabel(alerts []*alert.Alert, name string) string {
	if values := labelValues(alerts, name); len(values) == 1 {
		return values[0]
	}
	return ""
}

func hostsOf(alerts []*alert.Alert, limit int) string {
	hosts := slices.DeleteFunc(labelValues(alerts, alert.HostLabel), func(host string) bool { return host == "" })
	return clip(printable(hostlist.Fold(hosts)), limit)
}

// printable keeps text from the network from starting a line or a header, steering a terminal or turning the writing around.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}

func oneLine(text string) string { return clip(strings.TrimSpace(printable(text)), maxLine) }

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}
