package timeline

import (
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/hostlist"
)

// Sentences hold no time of day, since only the reader knows the zone, and no length that still grows.

func (e *episode) incident() health.Incident {
	incident := health.Incident{Kind: e.Kind, Cluster: e.Cluster, Instance: e.Instance, Start: e.start, State: e.state, Count: e.count}
	named := e.names[:min(len(e.names), mostNames)]
	if e.ending != ongoing {
		incident.End = &e.end
	}
	switch e.Kind {
	case health.KindGap:
		incident.Text = fmt.Sprintf("%s for %s, so that time is unknown.", notWatching(0).Reason, health.Duration(e.end-e.start))
	case health.KindHost:
		incident.Text, incident.Hosts = e.list()+" "+e.lasted("down")+".", e.ownHosts(named)
		incident.HostList = hostlist.Fold(e.names)
	case health.KindReboot:
		incident.Text, incident.Hosts = e.list()+" rebooted.", e.ownHosts(named)
		incident.HostList = hostlist.Fold(e.names)
	case health.KindElection:
		incident.Groups = named
		incident.Text, incident.Hosts = e.election()
	default:
		incident.Groups = named
		incident.Text, incident.Causes, incident.Hosts = e.trouble()
	}
	return incident
}

func (e *episode) ownHosts(names []string) []health.HostName {
	hosts := make([]health.HostName, len(names))
	for i, name := range names {
		hosts[i] = health.HostName{Cluster: e.Cluster, Host: name}
	}
	return hosts
}

func (e *episode) list() string { return health.List(e.names, int64(e.count)) }

// who is the subject of a sentence about a verdict.
func (e *episode) who() string {
	switch {
	case e.Kind == health.KindNodes:
		return e.Cluster
	case len(e.names) == 0:
		return e.Instance
	}
	return health.GroupsName(e.Instance, e.names, int64(e.count))
}

func (e *episode) lasted(condition string) string {
	was, has := "was", "has"
	if e.count > 1 {
		was, has = "were", "have"
	}
	length := health.Duration(e.end - e.start)
	switch e.ending {
	case ongoing:
		return fmt.Sprintf("%s been %s ever since", has, condition)
	case exact:
		return fmt.Sprintf("%s %s for %s", was, condition, length)
	default:
		return fmt.Sprintf("%s %s for at least %s", was, condition, length)
	}
}

func (e *episode) trouble() (string, []health.Cause, []health.HostName) {
	subject, condition := e.Subject, string(e.state)
	if e.Kind == health.KindBackups {
		subject.Kind = health.KindPartitions
	}
	verdict := decodeEntry(keyOf(subject), e.value)
	causes, backups := verdict.partCauses()
	switch {
	case e.Kind == health.KindBackups:
		condition, causes = "short of backups", backups
	case e.state == health.Unknown:
		condition = "out of sight"
	}
	text := e.who() + " " + e.lasted(condition)
	if e.Kind == health.KindDataLoss {
		text = e.who()
	}
	if causes != nil {
		text += ": " + wordsOf(causes)
	}
	if e.Kind == health.KindDataLoss && e.ending != ongoing {
		text += ". That was acknowledged after " + health.Duration(e.end-e.start)
	}
	members := verdict.members()
	suspects := slices.DeleteFunc(slices.Clone(members), func(m health.Member) bool { return m.State == health.Up && m.Note == "" })
	if len(suspects) == 0 {
		suspects = members
	}
	return text + ".", causes, hostsOf(suspects)
}

func (e *episode) election() (string, []health.HostName) {
	key := keyOf(health.Subject{Kind: health.KindRaft, Cluster: e.Cluster, Instance: e.Instance, Group: e.Group})
	entry := decodeEntry(key, e.value)
	after, before := entry.body.(*health.Raft), decodeEntry(key, e.before).body.(*health.Raft)
	leader, former := valueOf(after.Leader), valueOf(before.Leader)
	hosts := hostsOf(slices.DeleteFunc(entry.members(), func(m health.Member) bool { return m.Name != leader && m.Name != former }))

	var text string
	switch {
	case e.count > 1:
		text = e.who() + " held elections"
	case former == leader:
		text = e.who() + " elected " + leader + " again"
	case former == "":
		text = e.who() + " elected " + leader
	default:
		text = e.who() + " elected " + leader + " in place of " + former
	}
	if e.count == 1 && after.Term != nil {
		text += fmt.Sprintf(", in term %d", *after.Term)
		if rounds := after.Elections - before.Elections; rounds > 1 {
			text += fmt.Sprintf(", after %d elections", rounds)
		}
	}
	if e.ending == unseen {
		text += ", while " + notWatching(0).Reason
	}
	return text + ".", hosts
}

func hostsOf(members []health.Member) []health.HostName {
	var hosts []health.HostName
	for _, member := range members {
		if name := (health.HostName{Cluster: member.Cluster, Host: member.Host}); name.Host != "" && len(hosts) < mostNames && !slices.Contains(hosts, name) {
			hosts = append(hosts, name)
		}
	}
	return hosts
}
