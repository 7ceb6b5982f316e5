// Gstat lists the hosts that a gmond knows, the least loaded first.
package main

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/hostlist"
)

// exitUnreachable is stock's exit(-1).
const exitUnreachable = 255

type options struct {
	all, dead, mpifile        bool
	singleLine, list, numeric bool
	host                      string
	port                      int
	health, cluster           string
	hosts                     string
	report                    reportOptions
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func command(o *options) *cli.Command {
	return &cli.Command{
		Name:    "gstat",
		Summary: "list a cluster's hosts, the least loaded first",
		Description: "gstat reads the state of a cluster from a gmond and lists its hosts in order of load_one less " +
			"the number of CPUs. A host is dead when it has been silent for a minute.\n\n" +
			"Without --all it lists only hosts that have gexec = yes. It exits with 255 if the gmond cannot be read.\n\n" +
			"With --health it asks gmetad instead, and exits as a Nagios check does: 0 if all is ok, 1 if something is degraded or a warning fires, " +
			"2 if something is unavailable or split or a critical alert fires, and otherwise 3 if something is unknown or gmetad cannot be read. " +
			"A login goes in the URL, or as USER:PASSWORD in the variable GANGLION_LOGIN.",
		Options: append([]cli.Option{
			{Long: "all", Short: "a", To: &o.all, Help: "list all live hosts, with gexec or without"},
			{Long: "dead", Short: "d", To: &o.dead, Help: "list the dead hosts instead"},
			{Long: "mpifile", Short: "m", To: &o.mpifile, Help: "print only HOST:CPUS lines, for mpirun"},
			{Long: "single_line", Short: "1", To: &o.singleLine, Help: "print each host on one line"},
			{Long: "list", Short: "l", To: &o.list, Help: "leave out the headings"},
			{Long: "numeric", Short: "n", To: &o.numeric, Help: "show live hosts by address"},
			{Long: "gmond_ip", Short: "i", To: &o.host, Arg: "HOST", Help: "the gmond to ask"},
			{Long: "gmond_port", Short: "p", To: &o.port, Arg: "PORT", Help: "its TCP port"},
			{Long: "health", To: &o.health, Arg: "URL", Implied: defaultFrontend, Added: true, Help: "print the health verdicts and alerts of the gmetad whose frontend is at URL"},
			{Long: "cluster", To: &o.cluster, Arg: "NAME", Added: true, Help: "with --health or --report, only this cluster"},
			{Long: "hosts", To: &o.hosts, Arg: "HOSTLIST", Added: true, Help: "list only these hosts, such as n[01-16,20]"},
		}, o.report.options()...),
		Examples: []cli.Example{
			{Purpose: "Every live host, one to a line", Line: "gstat -a -1"},
			{Purpose: "A machine file of the eight idlest hosts", Line: "gstat -a -m -i head1 | head -8"},
			{Purpose: "A Nagios check of one cluster", Line: "gstat --health=http://head1:8640 --cluster prod"},
			{Purpose: "Last month's use and availability", Line: "gstat --report=http://head1:8640 --month last"},
		},
	}
}

func run(args []string, stdout, stderr io.Writer) int {
	o := options{host: "localhost", port: 8649}
	c := command(&o)
	c.Strict = func() bool { return c.Given("report") || c.Given("hosts") }
	code, done := c.Parse(args, stdout, stderr)
	switch {
	case done && code != 0 && c.Given("health"):
		return nagiosUnknown
	case done:
		return code
	case c.Given("hosts") && (c.Given("health") || c.Given("report")):
		fmt.Fprintln(stderr, "gstat: option --hosts chooses among a gmond's hosts; with --health or --report, use --cluster")
		return nagiosUnknown
	case o.report.asked(c):
		return runReport(c, o, stdout, stderr)
	case c.Given("health"):
		return checkHealth(c, o, args, stdout)
	case c.Given("cluster"):
		fmt.Fprintln(stderr, "gstat: option --cluster needs --health or --report; a gmond knows only its own cluster")
		return 1
	}
	only, err := hostlist.Parse(o.hosts)
	if err != nil && c.Given("hosts") {
		fmt.Fprintf(stderr, "gstat: %v\n", err)
		return 1
	}
	document, err := fetch(o.host, o.port)
	if err != nil {
		// Scripts know the first line, and expect it on stdout.
		fmt.Fprintf(stdout, "Unable to get hostlist from %s %d!\n", o.host, o.port)
		fmt.Fprintf(stderr, "gstat: %v\n", err)
		return exitUnreachable
	}
	out := bufio.NewWriter(stdout)
	newRoster(&document.Root, only).print(out, o)
	if err := out.Flush(); err != nil {
		fmt.Fprintf(stderr, "gstat: %v\n", err)
		return 1
	}
	return 0
}
