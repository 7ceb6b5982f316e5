package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/report"
)

// reportPatience is longer than gmetad gives itself.
const reportPatience = time.Minute

type reportOptions struct {
	frontend, month, from, to string
	csv                       bool
}

func (o *reportOptions) options() []cli.Option {
	return []cli.Option{
		{Long: "report", To: &o.frontend, Arg: "URL", Implied: defaultFrontend, Added: true, Help: "print this month's use and availability, from the gmetad whose frontend is at URL"},
		{Long: "month", To: &o.month, Arg: "MONTH", Added: true, Help: "with --report, a month such as 2027-01, or last"},
		{Long: "from", To: &o.from, Arg: "TIME", Added: true, Help: "with --report, the start of a range, such as 2027-01-04 or '-7 days'"},
		{Long: "to", To: &o.to, Arg: "TIME", Added: true, Help: "with --from, its end, if that is not now"},
		{Long: "csv", To: &o.csv, Added: true, Help: "with --report, write CSV"},
	}
}

// asked reports whether the command line has any of the report's options.
func (o *reportOptions) asked(c *cli.Command) bool {
	return slices.ContainsFunc(o.options(), func(option cli.Option) bool { return c.Given(option.Long) })
}

func runReport(c *cli.Command, o options, stdout, stderr io.Writer) int {
	var body []byte
	var err error
	switch {
	case !c.Given("report") || c.Given("health"):
		err = errors.New("--month, --from, --to and --csv go with --report, and --health does not")
	case c.Given("gmond_ip") || c.Given("gmond_port"):
		err = errors.New("name gmetad as in --report=http://HOST:8640")
	case o.report.to != "" && o.report.from == "":
		err = errors.New("--to needs --from")
	default:
		body, err = fetchReport(o.report, o.cluster)
	}
	if err == nil && o.report.csv {
		_, err = stdout.Write(body)
	} else if err == nil {
		var answer report.Report
		if err = json.Unmarshal(body, &answer); err == nil {
			err = printReport(answer, stdout)
		}
	}
	if err != nil {
		fmt.Fprintf(stderr, "gstat: %s\n", plain(err.Error()))
		return 1
	}
	return 0
}

func fetchReport(o reportOptions, cluster string) ([]byte, error) {
	query := url.Values{"c": {cluster}, "month": {o.month}, "start": {o.from}, "end": {o.to}}
	if o.csv {
		query.Set("format", "csv")
	}
	ctx, cancel := context.WithTimeout(context.Background(), reportPatience)
	defer cancel()
	return askFrontend(ctx, "--report", o.frontend, "report", query)
}

func printReport(r report.Report, stdout io.Writer) error {
	moment := func(unix int64) string { return time.Unix(unix, 0).Format("2006-01-02 15:04 MST") }
	out := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = plain(cell)
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	line("From " + moment(r.From) + " to " + moment(r.To))
	if len(r.Clusters) == 0 {
		line("Nothing was watched in this time.")
	}
	for _, c := range r.Clusters {
		line()
		line(fmt.Sprintf("Cluster %s, %d hosts", c.Cluster, c.Hosts))
		line("  CPU", useText(c.CPU)+hoursText(c.CoreHoursUsed, c.CoreHours, "core-hours"))
		line("  Memory", useText(c.Memory))
		if c.GPU.Mean != nil {
			line("  GPU", useText(c.GPU)+hoursText(c.GPUHoursUsed, c.GPUHours, "GPU-hours"))
		}
		line("  Availability", fmt.Sprintf("%s; host-hours: %.1f up, %.1f down, %.1f in maintenance",
			availabilityText(c.Availability), c.HostTime.Up, c.HostTime.Down, c.HostTime.Maintenance))
		line("  Not watched", health.Duration(c.Unwatched))
		var idlest []string
		for _, host := range c.Idlest {
			idlest = append(idlest, fmt.Sprintf("%s %.1f%%", host.Host, host.CPU))
		}
		if idlest != nil {
			line("  Idlest", strings.Join(idlest, ", "))
		}
	}
	for _, s := range r.Systems {
		line()
		line("System " + s.Instance + " in " + s.Cluster)
		line("  Availability", availabilityText(s.Availability)+"; not serving for "+health.Duration(s.Outage)+", degraded for "+health.Duration(s.Degraded))
		line("  Not watched", health.Duration(s.Unwatched))
		line("  Incidents", strconv.Itoa(s.IncidentCount))
		for _, i := range s.Incidents {
			line("", moment(i.Start), "lasted "+health.Duration(i.End-i.Start), "not serving for "+health.Duration(i.Outage), i.Reason)
		}
	}
	return out.Flush()
}

func useText(use report.Use) string {
	if use.Mean == nil || use.P95 == nil {
		return "not measured"
	}
	return fmt.Sprintf("mean %.1f%%, 95th percentile %.1f%%", *use.Mean, *use.P95)
}

func hoursText(used, measured *float64, unit string) string {
	if used == nil || measured == nil {
		return ""
	}
	return fmt.Sprintf("; %.1f of %.1f %s used", *used, *measured, unit)
}

// availabilityText rounds down, so that only a perfect record shows as 100%.
func availabilityText(percent *float64) string {
	if percent == nil {
		return "unknown"
	}
	return fmt.Sprintf("%.3f%%", math.Floor(*percent*1000+1e-6)/1000)
}
