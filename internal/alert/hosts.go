package alert

import (
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health"
)

// Bad news goes out at once. Good news from health is held until it has lasted,
// and twice as long each time that the trouble soon comes back.
const (
	firstHold   = 30
	longestHold = 16 * minute
	calm        = 30 * minute // an alert that has been over for this long starts afresh
)

// native reports whether gmetad is to raise one of its own alerts.
func (e *Engine) native(name string) bool { return !e.rules.IsOff(name) && !e.rules.Replaces(name) }

// damp gives an alert whose trouble is there its hold. Call it before persist.
func (l *ledger) damp(r *record, now int64) {
	last := l.resolved[r.ID]
	switch {
	case r.Ended != 0:
		r.Hold = min(2*r.Hold, longestHold)
	case r.Hold != 0:
	case last != nil && now-last.Ended < calm:
		r.Hold = min(2*max(last.Hold, firstHold), longestHold)
	default:
		r.Hold = firstHold
	}
}

// hostAlert returns the name of the alert that a host's condition calls for, or "".
func hostAlert(host *health.Host) string {
	switch {
	case host.State == health.Down:
		return rule.HostDown
	case host.Stale:
		return rule.HostStale
	}
	return ""
}

func hostKey(cluster, host string) string { return cluster + separator + host }

// raiseHosts keeps an alert for each host that health calls dead or stale.
func (e *Engine) raiseHosts() {
	now, pass := e.sight.report.Time, e.ledger.beginPass()
	on := map[string]bool{rule.HostDown: e.native(rule.HostDown), rule.HostStale: e.native(rule.HostStale)}
	for _, nodes := range e.sight.report.Nodes {
		for i := range nodes.Hosts {
			host := &nodes.Hosts[i]
			name := hostAlert(host)
			if name == "" || !on[name] {
				continue
			}
			r := e.ledger.byOwner[name][hostKey(nodes.Cluster, host.Name)]
			if r == nil {
				r = e.openHostAlert(name, nodes.Cluster, host)
			}
			if r != nil {
				r.pass = pass
				e.ledger.damp(r, now)
				e.ledger.persist(r, true, now)
			}
		}
	}
	for name, on := range on {
		for _, r := range e.ledger.byOwner[name] {
			if on && r.pass != pass {
				e.missHostAlert(r, now)
			}
		}
	}
}

func (e *Engine) openHostAlert(name, cluster string, host *health.Host) *record {
	labels := map[string]string{NameLabel: name, ClusterLabel: cluster, HostLabel: host.Name, SeverityLabel: Warning}
	r := e.ledger.open(name, hostKey(cluster, host.Name), labels, host.Since)
	if r == nil {
		return nil
	}
	kind, state, advice := health.HostsSilent, " is down", "See whether it answers ping and ssh, and whether gmond runs. If it is gone for good, retire it."
	if host.Stopped {
		kind, advice = health.HostsStopped, "Its gmond was stopped cleanly. Start it again, or if the machine is gone for good, retire it."
	}
	if name == rule.HostStale {
		kind, state, advice = health.HostsStale, " has stopped sending metrics", "Its gmond runs but does not collect. Read its log, look for a hung mount, and restart it."
	}
	verdict := health.NewVerdict(health.Degraded, host.Since, health.Cause{Kind: kind, Members: []string{host.Name}, Count: 1})
	r.Annotations = map[string]string{Summary: host.Name + state, Description: verdict.Reason, Advice: advice}
	r.Cause, r.Source = Cause{Kind: ByHost, Causes: verdict.Causes, Blamed: []string{host.Name}}, e.sight.sourceOf(cluster)
	return r
}

func (e *Engine) missHostAlert(r *record, now int64) {
	switch host := e.sight.host(r.Cluster(), r.Host()); {
	case host == nil && !e.sight.mayBeHidden(r):
		e.ledger.end(r, HostGone, now)
	case host == nil || host.State == health.Unseen:
		e.ledger.loseSight(r, now)
	case host.State == health.Down:
		e.ledger.end(r, Superseded, now)
	default:
		e.ledger.lapse(r, Recovered, now)
	}
}
