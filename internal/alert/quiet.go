package alert

import (
	"slices"

	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
)

// overtakenBy names the alert that makes a warning on the same thing idle. Left out, that is a critical one of its own name.
var overtakenBy = map[string]string{"GanglionDiskFilling": "GanglionDiskFull", "GanglionSwapFull": "GanglionThrashing"}

// quieten works out which alerts follow from another, and which are silenced.
func (e *Engine) quieten() {
	if e.sight == nil {
		return // they stay as the last run left them
	}
	causes := e.verdictCauses()
	for r := range e.ledger.unlogged {
		// A trouble that was over before it was ever shown must not slip past a silence.
		if r.State == Resolved && !r.quietened {
			r.SilencedBy = e.silencesOf(r)
		}
	}
	for _, r := range e.ledger.active {
		r.quietened = true
		mutedBy, silencedBy := "", e.silencesOf(r)
		if cause := e.causeOf(r, causes); cause != nil {
			mutedBy = cause.ID
		}
		// A trouble that ended in quiet is not to be told while its good news is held.
		if r.Ended != 0 && r.Quiet() {
			continue
		}
		set(e.ledger, r, &r.MutedBy, mutedBy)
		if !slices.Equal(r.SilencedBy, silencedBy) {
			r.SilencedBy = silencedBy
			e.ledger.touch(r)
		}
	}
}

// causeOf returns the alert that one follows from, or nil.
func (e *Engine) causeOf(r *record, verdictCauses map[*record]*record) *record {
	// Only what is out of sight follows from that. A rule that still has its evidence stands by itself.
	hidden := r.Unseen != 0 || r.Cause.Kind == ByHost || r.Cause.Kind == ByVerdict && r.Labels[stateLabel] == string(health.Unknown)
	cluster, host := r.place()
	if nodes := e.sight.nodes(cluster); hidden && nodes != nil && blind(nodes) {
		if cause := e.ledger.verdictAlert(health.Subject{Kind: health.KindNodes, Cluster: nodes.Cluster}, health.Unknown); cause != nil && cause != r {
			return cause
		}
	}
	switch {
	case r.Cause.Kind == ByVerdict:
		return verdictCauses[r]
	case r.Cause.Kind != ByRule:
		return nil
	}
	if cause := e.hostAlertOf(cluster, host); hidden && cause != nil {
		return cause
	}
	return e.graver(r)
}

func (e *Engine) hostAlertOf(cluster, name string) *record {
	host := e.sight.host(cluster, name)
	if host == nil {
		return nil
	}
	if down := e.ledger.byOwner[rule.HostDown][hostKey(cluster, host.Name)]; down != nil {
		return down
	}
	return e.ledger.byOwner[rule.HostStale][hostKey(cluster, host.Name)]
}

// graver returns a firing alert that says worse of the same thing as a warning does, or nil.
func (e *Engine) graver(r *record) *record {
	if r.Severity() != Warning {
		return nil
	}
	if r.graverIDs == nil {
		labels := with(r.Labels, SeverityLabel, Critical)
		r.graverIDs = []string{Fingerprint(labels)}
		if name, known := overtakenBy[r.Name()]; known {
			labels[NameLabel] = name
			r.graverIDs = append(r.graverIDs, Fingerprint(labels), Fingerprint(with(labels, SeverityLabel, Warning)))
		}
	}
	for _, id := range r.graverIDs {
		if cause := e.ledger.active[id]; cause != nil && cause.State == Firing {
			return cause
		}
	}
	return nil
}

// verdictCauses gives the verdicts' alerts the causes under which health files their problems.
func (e *Engine) verdictCauses() map[*record]*record {
	causes, l := map[*record]*record{}, e.ledger
	for _, r := range l.byOwner[rule.Nodes] {
		onlyHosts := !slices.ContainsFunc(r.Cause.Causes, func(c health.Cause) bool {
			return c.Kind != health.HostsSilent && c.Kind != health.HostsStopped && c.Kind != health.HostsStale || len(c.Members) == 0 || e.hostAlertOf(r.Cluster(), c.Members[0]) == nil
		})
		if onlyHosts && len(r.Cause.Causes) > 0 && r.Labels[stateLabel] == string(health.Degraded) {
			causes[r] = e.hostAlertOf(r.Cluster(), r.Cause.Causes[0].Members[0])
		}
	}
	if len(l.byOwner[rule.Partitions])+len(l.byOwner[rule.Raft]) == 0 {
		return causes
	}
	for _, problem := range e.sight.report.Problems() {
		cause := l.verdictAlert(health.Subject{Kind: problem.Kind, Cluster: problem.Cluster, Instance: problem.Instance}, problem.State)
		if problem.Kind == health.KindHost {
			cause = e.hostAlertOf(problem.Cluster, problem.Hosts[0])
		}
		for _, effect := range problem.Consequences {
			// A dead host is a warning, and must not hide that a system has stopped serving.
			if effect.State.Critical() && !problem.State.Critical() {
				continue
			}
			groups := effect.Groups
			if groups == nil {
				groups = []string{""}
			}
			for _, group := range groups {
				if r := l.verdictAlert(health.Subject{Kind: effect.Kind, Cluster: effect.Cluster, Instance: effect.Instance, Group: group}, effect.State); r != nil {
					causes[r] = cause
				}
			}
		}
	}
	return causes
}

// silencesOf returns the IDs of the silences that keep an alert from being told.
func (e *Engine) silencesOf(r *record) (ids []string) {
	var forHosts []*silence
	for _, s := range e.silences.current {
		switch {
		case !s.hasLabels(r.Labels):
		case s.covers(r.Cluster(), r.Host()), r.Sender.Sole && s.covers(r.place()):
			ids = append(ids, s.ID)
		case r.Cause.Kind == ByVerdict && s.Hosts != "":
			forHosts = append(forHosts, s)
		}
	}
	if ids != nil || forHosts == nil {
		return ids
	}
	hosts := e.hostsBehind(r)
	if hosts == nil { // out of sight, so nothing has changed but which silences last
		return slices.DeleteFunc(slices.Clone(r.SilencedBy), func(id string) bool {
			return !slices.ContainsFunc(forHosts, func(s *silence) bool { return s.ID == id })
		})
	}
	for _, host := range hosts {
		at := slices.IndexFunc(forHosts, func(s *silence) bool { return s.covers(host.Cluster, host.Host) })
		if at < 0 {
			return nil
		}
		if !slices.Contains(ids, forHosts[at].ID) {
			ids = append(ids, forHosts[at].ID)
		}
	}
	return ids
}

// hostsBehind returns the hosts that must all be in maintenance for a verdict's alert to be expected: those
// that it blames. If it blames nobody, or the system does not serve, they are all of its hosts.
func (e *Engine) hostsBehind(r *record) (hosts []health.HostName) {
	if r.Unseen != 0 || r.Owner == rule.DataLoss {
		return nil
	}
	if r.Owner == rule.Nodes {
		nodes := e.sight.nodes(r.Cluster())
		for i := 0; nodes != nil && i < len(nodes.Hosts); i++ {
			if host := nodes.Hosts[i]; host.State != health.Up || host.Stale || host.Flapping {
				hosts = append(hosts, health.HostName{Cluster: nodes.Cluster, Host: host.Name})
			}
		}
		return hosts
	}
	culprits := health.Verdict{Causes: r.Cause.Causes}.Culprits()
	for _, member := range e.sight.members(r) {
		if r.Severity() == Critical || culprits == nil || slices.Contains(culprits, member.Name) {
			hosts = append(hosts, health.HostName{Cluster: member.Cluster, Host: member.Host})
		}
	}
	return hosts
}
