//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/lab/score"
)

// scorecard is the result of one system's run.
type scorecard struct {
	system   string
	targets  score.Targets
	rows     []row
	finished bool     // the system recovered from every fault
	cost     *float64 // in percent of a core, if it was measured
}

type row struct {
	fault   string
	subject Subject
	score.Score
	delays
}

func (l *Lab) score(card *scorecard) {
	subjects := l.truth.subjects()
	if len(subjects) == 0 {
		subjects = []Subject{Whole}
	}
	for _, e := range l.episodes {
		// The second before shows whether a loss of data is news.
		history := l.history(interval{e.from - 1, e.to})
		toldAt, told := history.lossTold(e.interval)
		if told {
			l.notes[toldAt] = append(l.notes[toldAt], "Ganglion: data may have been lost")
		}
		for _, subject := range subjects {
			var seconds []score.Second
			for second := e.from; second < e.to; second++ {
				calm := slices.ContainsFunc(l.calm, func(i interval) bool { return i.from <= second && second < i.to })
				seconds = append(seconds, score.Second{
					Client: outcomeOf(l.truth.at(subject, second)), State: history.at(subject, second).State,
					MaySplit: e.Splits, Routine: e.Routine, Calm: e.Calm || calm,
				})
			}
			result := score.Compare(seconds, card.targets)
			if subject.covers(health.Subject{Kind: health.KindPartitions}) && (e.LosesData && !told || told && (e.Routine || e.Calm)) {
				result.WrongLoss++
			}
			card.rows = append(card.rows, row{e.Name, subject, result, l.prompt.in(e)})
		}
		if l.options.timeline {
			l.printTimeline(os.Stdout, e, subjects, history)
		}
	}
}

func outcomeOf(text string) score.Outcome {
	switch text {
	case "":
		return score.Untried
	case served:
		return score.Served
	}
	return score.Failed
}

// printTimeline prints a line for each second in which something changed.
func (l *Lab) printTimeline(w io.Writer, e episode, subjects []Subject, h history) {
	fmt.Fprintf(w, "\n%s, %s, from %s\n", l.system.Name, e.Name, time.Unix(e.from, 0).Format(time.TimeOnly))
	before := map[Subject]string{}
	for second := e.from; second < e.to; second++ {
		for _, note := range l.notes[second] {
			fmt.Fprintf(w, "%4d  * %s\n", second-e.from, note)
		}
		for _, subject := range subjects {
			outcome, verdict := l.truth.at(subject, second), h.at(subject, second)
			client := map[score.Outcome]string{score.Untried: "-", score.Served: "served", score.Failed: "FAILS"}[outcomeOf(outcome)]
			line := fmt.Sprintf("%-14s %-6s  %-11s %s", subject, client, verdict.State, verdict.Reason)
			if line == before[subject] {
				continue
			}
			before[subject] = line
			if outcomeOf(outcome) == score.Failed {
				line += fmt.Sprintf(" [client: %.100s]", outcome)
			}
			fmt.Fprintf(w, "%4d  %s\n", second-e.from, line)
		}
	}
}

func (c scorecard) total() (total score.Score) {
	for _, r := range c.rows {
		total = total.Add(r.Score)
	}
	return total
}

func (c scorecard) costly() bool { return c.cost != nil && *c.cost >= costTarget }

func (c scorecard) met() bool {
	return c.finished && len(c.total().Misses(c.targets)) == 0 && !c.costly()
}

func (c scorecard) print(w io.Writer) {
	fmt.Fprintf(w, "\n%s, in seconds\n", c.system)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "fault\tsubject\twatched\tfailing\tfalse ok\tfalse unavailable\tfalse split\tfalse alarm\toutages shown\tedge\tunknown\tto page\tto notification\t")
	fmt.Fprintf(table, "target\t\t\t\t%d\t%d\t0\t%d\tall\t%d\t\t%[5]g\t%[5]g\t\n",
		c.targets.FalseOK, c.targets.FalseUnavailable, c.targets.FalseAlarm, c.targets.Edge, promptTarget.Seconds())
	for _, r := range c.rows {
		verdict := "met"
		if misses := r.Misses(c.targets); len(misses) > 0 {
			verdict = "MISSED: " + strings.Join(misses, "; ")
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d of %d\t%d\t%d\t%s\t%s\t%s\n", r.fault, r.subject, r.Seconds, r.Failing,
			r.FalseOK, r.FalseUnavailable, r.FalseSplit, r.FalseAlarm, r.Outages-r.Missed, r.Outages, r.Edge, r.Unknown, delayText(r.page), delayText(r.notification), verdict)
	}
	_ = table.Flush()
	if !c.finished {
		fmt.Fprintln(w, "The run did not finish.")
	}
	if c.cost != nil {
		verdict := "met"
		if c.costly() {
			verdict = "MISSED"
		}
		fmt.Fprintf(w, "Watching costs a member %.2f%% of a core; the target is under %g%%: %s\n", *c.cost, costTarget, verdict)
	}
}

// printMarkdown prints the table of docs/contributing/lab.md, with misses in bold.
func printMarkdown(w io.Writer, cards []scorecard) {
	fmt.Fprint(w, "\n| System | Faults | False `ok` | False `unavailable` | False `split` | False alarms | Outages shown | Worst edge | `unknown` | Cost | Told after | Missed in |\n",
		strings.Repeat("|---", 12), "|\n")
	mark := func(missed bool, format string, args ...any) string {
		if missed {
			format = "**" + format + "**"
		}
		return fmt.Sprintf(format, args...)
	}
	seconds := func(got, most int) string { return mark(got > most, "%d s", got) }
	for _, c := range cards {
		var faults, missed []string
		var slowest delays
		for _, r := range c.rows {
			slowest = slowest.worst(r.delays)
			faults = append(faults, r.fault)
			if len(r.Misses(c.targets)) > 0 {
				missed = append(missed, r.fault)
			}
		}
		if !c.finished {
			missed = append(missed, "**the run did not finish**")
		}
		total, cost, told := c.total(), "not measured", "not measured"
		if delay := slowest.notification; delay != nil {
			told = mark(*delay > promptTarget, "%.1f s", delay.Seconds())
		}
		if c.cost != nil {
			cost = mark(c.costly(), "%.1f%%", *c.cost)
		}
		fmt.Fprintf(w, "| %s |\n", strings.Join([]string{
			c.system, fmt.Sprint(len(slices.Compact(faults))),
			seconds(total.FalseOK, c.targets.FalseOK), seconds(total.FalseUnavailable, c.targets.FalseUnavailable),
			seconds(total.FalseSplit, 0), seconds(total.FalseAlarm, c.targets.FalseAlarm),
			mark(total.Missed > 0, "%d of %d", total.Outages-total.Missed, total.Outages), seconds(total.Edge, c.targets.Edge),
			fmt.Sprintf("%d of %d s", total.Unknown, total.Seconds), cost, told, cmp.Or(strings.Join(slices.Compact(missed), ", "), "none"),
		}, " | "))
	}
}
