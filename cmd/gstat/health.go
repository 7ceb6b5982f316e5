package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/health"
)

// Nagios's exit codes.
const (
	nagiosOK = iota
	nagiosWarning
	nagiosCritical
	nagiosUnknown
)

func checkHealth(c *cli.Command, o options, args []string, stdout io.Writer) int {
	var report health.Report
	var alerts []alertLine
	err := misdirected(c, args)
	if err == nil {
		report, alerts, err = fetchHealth(o.health, o.cluster)
	}
	if err != nil {
		fmt.Fprintf(stdout, "HEALTH UNKNOWN: %s\n", plain(err.Error()))
		return nagiosUnknown
	}
	return printHealth(report, alerts, stdout)
}

// misdirected refuses a command line that would check another gmetad than its writer meant.
func misdirected(c *cli.Command, args []string) error {
	at := slices.Index(args, "--health")
	detached := at >= 0 && at+1 < len(args) && !strings.HasPrefix(args[at+1], "-")
	if detached || c.Given("gmond_ip") || c.Given("gmond_port") {
		return errors.New("name gmetad as in --health=http://HOST:8640, with the equals sign")
	}
	return nil
}

type verdictLine struct {
	health.Subject
	health.Verdict
	margin int64 // of a group
	leader string
}

// printHealth writes the worst verdict or alert with counts as performance data, and then a table.
func printHealth(report health.Report, alerts []alertLine, stdout io.Writer) int {
	groups := map[health.Subject]health.Raft{}
	for _, r := range report.Raft {
		groups[health.Subject{Kind: health.KindRaft, Cluster: r.Cluster, Instance: r.Instance, Group: r.Group}] = r
	}
	var lines []verdictLine
	counts := map[health.State]int{}
	for subject, verdict := range report.Verdicts() {
		line := verdictLine{Subject: subject, Verdict: verdict}
		if group := groups[subject]; group.Leader != nil {
			line.leader = "led by " + *group.Leader
		}
		if spare := groups[subject].CanLose; spare != nil && verdict.State != health.OK {
			line.margin = *spare
		}
		lines = append(lines, line)
		counts[verdict.State]++
	}
	slices.SortStableFunc(lines, func(a, b verdictLine) int {
		return cmp.Or(b.State.Gravity()-a.State.Gravity(), cmp.Compare(a.margin, b.margin))
	})
	code, word := nagiosStatus(lines[0].State)
	summary := fmt.Sprintf("%d of %d ok", counts[health.OK], len(lines))
	if code != nagiosOK {
		summary = fmt.Sprintf("%s %s: %s (%s)", lines[0].Subject, lines[0].State, lines[0].Reason, summary)
	}
	if len(alerts) > 0 {
		// Unknown has the highest code, but is the least that can be wrong.
		if worst, worstWord := alerts[0].status(); worst != nagiosOK && (worst > code || code == nagiosUnknown) {
			code, word, summary = worst, worstWord, fmt.Sprintf("%s (%d of %d ok)", alerts[0].summary, counts[health.OK], len(lines))
		}
	}
	fmt.Fprintf(stdout, "HEALTH %s: %s |", word, plain(summary))
	for _, state := range slices.Backward(health.States()) {
		if state != health.Lost || counts[state] > 0 {
			fmt.Fprintf(stdout, " %s=%d", state, counts[state])
		}
	}
	fmt.Fprintln(stdout)

	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, a := range alerts {
		fmt.Fprintf(table, "%s\t%s\tfor %s: %s\n", a.standing, plain(a.name), health.Duration(report.Time-a.since), plain(a.summary))
	}
	for _, line := range lines {
		detail := strings.Trim(line.Reason+"; "+line.leader, "; ")
		fmt.Fprintf(table, "%s\t%s\tfor %s", plain(string(line.State)), plain(line.String()), health.Duration(report.Time-line.Since))
		if detail != "" {
			fmt.Fprint(table, ": "+plain(detail))
		}
		fmt.Fprintln(table)
	}
	if table.Flush() != nil {
		return nagiosUnknown
	}
	return code
}

func nagiosStatus(state health.State) (code int, word string) {
	switch state {
	case health.OK:
		return nagiosOK, "OK"
	case health.Degraded:
		return nagiosWarning, "WARNING"
	case health.Unavailable, health.Split, health.Lost:
		return nagiosCritical, "CRITICAL"
	default:
		return nagiosUnknown, "UNKNOWN"
	}
}

// plain keeps text from the network from steering a terminal, or from starting
// Nagios's performance data.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '|' || unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
