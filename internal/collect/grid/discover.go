package grid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
	"github.com/ganglion/ganglion/internal/outbound"
)

// Member is a member of a grid system that runs on this machine.
type Member struct {
	finding
	system system
	pid    int32
}

// Find lists the members among this machine's processes. It connects to nothing, and
// sees the most as root.
func Find(ctx context.Context) ([]Member, error) {
	running, err := processes(ctx)
	return findAmong(running), err
}

func findAmong(running []process) (members []Member) {
	for _, sys := range systems() {
		for _, p := range running {
			if sys.discover == nil {
				break
			}
			for _, found := range sys.discover(p) {
				if p.isolated {
					found.params, found.otherwise = nil, nil
					found.missing = []string{"It has a network of its own, as in a container. Run gmond in that network, or publish its port and give that as url."}
				}
				members = append(members, Member{found, sys, p.pid})
			}
		}
	}
	return members
}

// Report is what came of trying a member.
type Report struct {
	Module  string
	PID     int32
	Params  map[string]string // nil if there is no way to watch it yet
	Works   bool              // the module reads the member with these params
	Seen    string            // what it found, if it works
	Missing []string          // sentences on what the operator must do
	// identity tells apart two systems of one kind, where they have one.
	identity string
}

// Try reads each member as its module would. The caller should be the daemon's user by now.
func Try(ctx context.Context, members []Member) []Report {
	reports := make([]Report, len(members))
	for i, m := range members {
		reports[i] = m.try(ctx, m.params)
		if !reports[i].Works && m.otherwise != nil {
			if lesser := m.try(ctx, m.otherwise); lesser.Works {
				lesser.Missing = append([]string{"This shows less than " + m.params["url"] + " would, which needs the following."}, reports[i].Missing...)
				reports[i] = lesser
			}
		}
		reports[i].Missing = append(reports[i].Missing, m.missing...)
	}
	tellApart(reports)
	return reports
}

func (m Member) try(ctx context.Context, given params) Report {
	report := Report{Module: m.system.name + "_module", PID: m.pid, Params: maps.Clone(given)}
	if given == nil {
		return report
	}
	maps.DeleteFunc(report.Params, func(_, value string) bool { return value == "" })
	poller, err := newPoller(m.system, report.Params)
	if err != nil {
		report.Missing = []string{sentence(err.Error())}
		return report
	}
	defer poller.Close()
	if err := poller.CheckFiles(); err != nil {
		report.Missing = []string{fileAdvice(err)}
		return report
	}
	_, _ = poller.Inspect(ctx) // Its facts say what failed.
	known := poller.known
	said := func(fact facts.Fact) string { return known.values[facts.Name{Fact: fact}] }
	report.identity = said(facts.System)
	report.Works = said(facts.State) == facts.Up && said(facts.Serving) != facts.Unknown
	if report.Works {
		report.Seen = known.summary(poller.answer)
	}
	if known.partialErr != nil {
		_, cause := diagnose(known.partialErr)
		report.Missing = []string{sentence(cause)}
	}
	return report
}

func fileAdvice(err error) string {
	file, _ := errors.AsType[*outbound.FileError](err)
	if denied, ok := errors.AsType[*os.PathError](err); ok && file != nil && errors.Is(err, os.ErrPermission) {
		return fmt.Sprintf("The user that gmond runs as may not read %s. Let it, or give %s a copy that it may read.", denied.Path, file.Setting)
	}
	return "It needs " + err.Error() + "."
}

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }

func (s *sheet) summary(latest answer) string {
	parts := []string{cmp.Or(s.values[facts.Name{Group: mainGroup, Fact: facts.Role}], s.values[facts.Name{Fact: facts.Duty}], "up")}
	switch {
	case latest.serving == facts.Served:
		parts = append(parts, "serving")
	case latest.serving != "":
		parts = append(parts, "not serving: "+latest.cause)
	}
	return strings.Join(parts, ", ")
}

// tellApart names the members of one kind by their ports, as their metrics would clash.
// Those that are known to be in different systems get an instance each.
func tellApart(reports []Report) {
	for i, report := range reports {
		alike := slices.DeleteFunc(slices.Clone(reports), func(other Report) bool { return other.Module != report.Module || other.Params == nil })
		if len(alike) < 2 || report.Params == nil {
			continue
		}
		if report.identity != "" && slices.ContainsFunc(alike, func(o Report) bool { return o.identity != "" && o.identity != report.identity }) {
			reports[i].Params["instance"] = strings.TrimSuffix(report.Module, "_module") + "-" + report.identity
		}
		label := report.port()
		if countWhere(alike, func(other Report) bool { return other.port() == label }) > 1 {
			label = strings.NewReplacer(":", "-", "[", "", "]", "").Replace(report.address())
		}
		reports[i].Params["member"] = cmp.Or(report.Params["member"], label)
	}
}

func (r Report) address() string {
	_, address, _ := strings.Cut(r.Params["url"], "://")
	return address
}

func (r Report) port() string {
	_, port, _ := net.SplitHostPort(r.address())
	return port
}
