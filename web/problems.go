package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/state"
	"github.com/ganglion/ganglion/internal/hostlist"
	"github.com/ganglion/ganglion/internal/model"
)

// maxProblemHosts is how many of a problem's hosts are named.
const maxProblemHosts = 20

const (
	severityCritical = "critical"
	severityWarning  = "warning"
)

type problem struct {
	Kind     string        `json:"kind"`
	Severity string        `json:"severity"`
	Message  string        `json:"message"`
	Title    string        `json:"title,omitempty"` // the message's two halves, if it has two
	Detail   string        `json:"detail,omitempty"`
	HostList string        `json:"host_list,omitempty"`
	Since    *int64        `json:"since"`
	Source   string        `json:"source,omitempty"`
	Cluster  string        `json:"cluster,omitempty"`
	Grid     string        `json:"grid,omitempty"`
	Count    int           `json:"count,omitempty"`
	Hosts    []problemHost `json:"hosts,omitempty"`
}

type problemHost struct {
	Name  string `json:"name"`
	Since int64  `json:"since"`
}

func gridProblems(grid *model.Grid, status model.Status) []problem {
	var problems []problem
	for _, trouble := range status.Troubles {
		problems = append(problems, problem{Kind: "gmetad", Severity: severityCritical, Message: trouble.Message, Since: moment(trouble.Since)})
	}
	listed := map[string]bool{}
	for _, cluster := range grid.Clusters {
		listed[cluster.Source] = true
		problems = append(problems, clusterProblems(grid, cluster)...)
	}
	for _, child := range grid.Grids {
		listed[child.Source] = true
		if !child.Reachable {
			p := unreachable(grid, child.Name, child.Origin, child.Summary)
			p.Grid = child.Name
			problems = append(problems, p)
		} else if down := child.Summary.Down; down > 0 {
			problems = append(problems, problem{
				Kind: "hosts_down", Severity: severityCritical, Grid: child.Name, Count: down,
				Message: fmt.Sprintf("%s down in the grid %s", hostsAre(down), child.Name),
			})
		}
	}
	for _, source := range grid.Sources {
		if !source.Reachable && source.Since != 0 && !listed[source.Label] {
			problems = append(problems, unreachable(grid, source.Label, model.Origin{Source: source.Label}, model.Summary{}))
		}
		if source.Reachable && len(source.Warnings) > 0 {
			message := source.Label + ": " + source.Warnings[0]
			if more := len(source.Warnings) - 1; more > 0 {
				message += fmt.Sprintf(" (and %d more)", more)
			}
			problems = append(problems, problem{Kind: "source_warning", Severity: severityWarning, Source: source.Label, Message: message})
		}
	}
	kinds := []string{"gmetad", "source_unreachable", "hosts_down", "hosts_stale", "source_warning"}
	slices.SortStableFunc(problems, func(a, b problem) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), b.Count-a.Count)
	})
	return orEmpty(problems)
}

// unreachable describes a cluster or child grid of which nothing current is known.
func unreachable(grid *model.Grid, name string, origin model.Origin, last model.Summary) problem {
	p := problem{
		Kind: "source_unreachable", Severity: severityCritical, Source: origin.Source, Count: last.Up + last.Down,
		Message: fmt.Sprintf("%s is no longer reported by the source %s", name, origin.Source), Since: moment(origin.Polled),
	}
	if origin.Source == "" {
		p.Message = fmt.Sprintf("No source has reported %s since gmetad started, so only its history is shown", name)
	}
	for _, source := range grid.Sources {
		if source.Label == origin.Source && !source.Reachable {
			p.Title, p.Detail, p.Since = name+" is unreachable", source.Error, moment(source.Since)
			p.Message = p.Title + ": " + p.Detail
		}
	}
	return p
}

func clusterProblems(grid *model.Grid, cluster *model.Cluster) []problem {
	if elsewhere := grid.Child(cluster.Name); elsewhere != nil && elsewhere.Reachable {
		message := fmt.Sprintf("Another gmetad polls %s, so only its history is shown here; its hosts' state is at %s", cluster.Name, elsewhere.Authority)
		return []problem{{Kind: "source_warning", Severity: severityWarning, Cluster: cluster.Name, Message: message}}
	}
	if !cluster.Reachable {
		p := unreachable(grid, cluster.Name, cluster.Origin, cluster.Summary)
		p.Cluster = cluster.Name
		return []problem{p}
	}
	hosts := map[state.State][]health.Host{}
	for _, host := range cluster.Hosts {
		if condition, since := state.Of(cluster, host); condition != state.Up {
			hosts[condition] = append(hosts[condition], health.Host{Name: host.Name, Since: since})
		}
	}
	problems := []problem{}
	for _, outage := range health.Outages(hosts[state.Down]) {
		problems = append(problems, hostsProblem("hosts_down", severityCritical, "down", cluster.Name, outage))
	}
	for _, outage := range health.Outages(hosts[state.Stale]) {
		problems = append(problems, hostsProblem("hosts_stale", severityWarning, "sending heartbeats but no metrics", cluster.Name, outage))
	}
	return problems
}

// hostsProblem is about hosts whose trouble began together, the latest first.
func hostsProblem(kind, severity, condition, cluster string, outage []health.Host) problem {
	p := problem{Kind: kind, Severity: severity, Cluster: cluster, Since: moment(outage[len(outage)-1].Since), Count: len(outage)}
	names := make([]string, len(outage))
	for i, host := range outage {
		if names[i] = host.Name; i < maxProblemHosts {
			p.Hosts = append(p.Hosts, problemHost{host.Name, host.Since})
		}
	}
	slices.Sort(names)
	subject := health.List(names, int64(len(names))) + " are"
	if len(names) == 1 {
		subject = names[0] + " is"
	}
	p.Message, p.HostList = fmt.Sprintf("%s %s in %s", subject, condition, cluster), hostlist.Fold(names)
	return p
}

func hostsAre(count int) string {
	if count == 1 {
		return "1 host is"
	}
	return fmt.Sprintf("%d hosts are", count)
}
