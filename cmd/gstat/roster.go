package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ganglion/ganglion/internal/hostlist"
	"github.com/ganglion/ganglion/internal/model"
)

// deadAfter is gstat's own rule, in seconds; it takes no notice of TMAX.
const deadAfter = 60

// roster is the hosts of a document, in the order in which they are listed.
// A gmetad's clusters are listed together under the last one's name, as in stock.
type roster struct {
	only      hostlist.List // the zero List takes all
	name      string
	localTime int64
	up, gexec []liveHost
	dead      []*model.Host
}

type liveHost struct {
	*model.Host
	cpus     int
	pressure float64
	gexec    bool
}

func newRoster(root *model.Grid, only hostlist.List) *roster {
	r := &roster{only: only}
	r.add(root)
	// Stock builds its lists backwards, which shows when hosts tie.
	slices.Reverse(r.up)
	slices.Reverse(r.dead)
	slices.SortStableFunc(r.up, func(a, b liveHost) int { return cmp.Compare(a.pressure, b.pressure) })
	slices.SortStableFunc(r.dead, func(a, b *model.Host) int { return cmp.Compare(b.Reported, a.Reported) })
	r.gexec = slices.DeleteFunc(slices.Clone(r.up), func(host liveHost) bool { return !host.gexec })
	return r
}

func (r *roster) add(grid *model.Grid) {
	for _, cluster := range grid.Clusters {
		r.name, r.localTime = cluster.Name, cluster.LocalTime
		for _, host := range cluster.Hosts {
			if !r.only.IsZero() && !r.only.Matches(host.Name) {
				continue
			}
			if silence := cluster.LocalTime - host.Reported; max(silence, -silence) >= deadAfter {
				r.dead = append(r.dead, host)
				continue
			}
			gexec, _ := host.Metric("gexec")
			cpus := int(number(host, "cpu_num"))
			r.up = append(r.up, liveHost{host, cpus, number(host, "load_one") - float64(cpus), gexec.Value == "ON"})
		}
	}
	for _, child := range grid.Grids {
		r.add(child)
	}
}

// number gives 0 for a missing metric, since scripts parse these columns.
func number(host *model.Host, name string) float64 {
	metric, _ := host.Metric(name)
	if n, ok := model.ParseNumber(metric.Value); ok {
		return n
	}
	return 0
}

func (r *roster) print(out io.Writer, o options) {
	hosts, none := r.gexec, "There are no hosts running gexec at this time"
	if o.all {
		hosts, none = r.up, "There are no hosts up at this time"
	}
	if o.mpifile {
		for _, host := range hosts {
			fmt.Fprintf(out, "%s:%d\n", host.label(o), host.cpus)
		}
		return
	}
	headings := out
	if o.list {
		headings = io.Discard
	}
	fmt.Fprintf(headings, "CLUSTER INFORMATION\n       Name: %s\n      Hosts: %d\nGexec Hosts: %d\n Dead Hosts: %d\n  Localtime: %s\n\n",
		printable(r.name), len(r.up), len(r.gexec), len(r.dead), ctime(r.localTime))
	switch {
	case o.dead:
		r.printDead(out, headings)
	case len(hosts) == 0:
		fmt.Fprintln(out, none)
	default:
		fmt.Fprint(headings, "CLUSTER HOSTS\n",
			"Hostname                     LOAD                       CPU              Gexec\n",
			" CPUs (Procs/Total) [     1,     5, 15min] [  User,  Nice, System, Idle, Wio]\n\n")
		for _, host := range hosts {
			host.print(out, o)
		}
	}
}

func (r *roster) printDead(out, headings io.Writer) {
	fmt.Fprintln(headings, "DEAD CLUSTER HOSTS")
	if len(r.dead) == 0 {
		fmt.Fprintln(out, "There are no hosts down at this time")
		return
	}
	fmt.Fprintf(headings, "%32s   Last Reported\n", "Hostname")
	for _, host := range r.dead {
		fmt.Fprintf(out, "%32s   %s\n", printable(host.Name), ctime(host.Reported))
	}
}

func (h liveHost) print(out io.Writer, o options) {
	gap, gexec := "\n", "OFF"
	if o.singleLine {
		gap = " "
	}
	if h.gexec {
		gexec = "ON"
	}
	n := func(name string) float64 { return number(h.Host, name) }
	fmt.Fprintf(out, "%s%s %4d (%5d/%5d) [%6.2f,%6.2f,%6.2f] [%6.1f,%6.1f,%6.1f,%6.1f,%6.1f] %s\n",
		h.label(o), gap, h.cpus, int64(n("proc_run")), int64(n("proc_total")),
		n("load_one"), n("load_five"), n("load_fifteen"),
		n("cpu_user"), n("cpu_nice"), n("cpu_system"), n("cpu_idle"), n("cpu_wio"), gexec)
}

func (h liveHost) label(o options) string {
	if o.numeric {
		return printable(h.IP)
	}
	return printable(h.Name)
}

// printable keeps a name from the network from adding lines or driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, text)
}

func ctime(seconds int64) string { return time.Unix(seconds, 0).Format(time.ANSIC) }
