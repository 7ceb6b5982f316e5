package timeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/health"
)

// soleGroup is the name of the group in a system that has only one.
const soleGroup = "main"

// Sentences hold no time of day, since only the reader knows the zone.

func (e *episode) incident() health.Incident {
	incident := health.Incident{Kind: e.Kind, Cluster: e.Cluster, Instance: e.Instance, Start: e.start, State: e.state, Count: e.count}
	if e.ending != ongoing {
		incident.End = &e.end
	}
	switch e.Kind {
	case health.KindGap:
		incident.Text = fmt.Sprintf("%s for %s, so that time is unknown.", notWatching, health.Duration(e.end-e.start))
	case health.KindHost:
		incident.Text, incident.Hosts = e.list()+" "+e.lasted("down")+".", e.ownHosts()
	case health.KindReboot:
		incident.Text, incident.Hosts = e.list()+" rebooted.", e.ownHosts()
	case health.KindElection:
		incident.Groups = e.names
		incident.Text, incident.Hosts = e.election()
	default:
		incident.Groups = e.names
		incident.Text, incident.Hosts = e.trouble()
	}
	return incident
}

func (e *episode) ownHosts() []health.HostName {
	hosts := make([]health.HostName, len(e.names))
	for i, name := range e.names {
		hosts[i] = health.HostName{Cluster: e.Cluster, Host: name}
	}
	return hosts
}

// list names up to three of those concerned, or two and how many more.
func (e *episode) list() string {
	switch last := len(e.names) - 1; {
	case e.count > 3:
		return fmt.Sprintf("%s and %d more", strings.Join(e.names[:min(2, last+1)], ", "), e.count-2)
	case last > 0:
		return strings.Join(e.names[:last], ", ") + " and " + e.names[last]
	default:
		return strings.Join(e.names, "")
	}
}

// who is the subject of a sentence about a verdict.
func (e *episode) who() string {
	switch {
	case e.Kind == health.KindNodes:
		return e.Cluster
	case e.Group == "" || (e.count == 1 && e.Group == soleGroup):
		return e.Instance
	case e.count == 1:
		return e.Instance + " group " + e.Group
	default:
		return e.Instance + " groups " + e.list()
	}
}

func (e *episode) lasted(condition string) string {
	was, has := "was", "has"
	if e.count > 1 {
		was, has = "were", "have"
	}
	length := health.Duration(e.end - e.start)
	switch e.ending {
	case ongoing:
		return fmt.Sprintf("%s been %s ever since (%s)", has, condition, length)
	case exact:
		return fmt.Sprintf("%s %s for %s", was, condition, length)
	default:
		return fmt.Sprintf("%s %s for at least %s", was, condition, length)
	}
}

func (e *episode) trouble() (string, []health.HostName) {
	subject, condition := e.Subject, string(e.state)
	if e.Kind == health.KindBackups {
		subject.Kind = health.KindPartitions
	}
	verdict := decodeEntry(keyOf(subject), e.value)
	reason, backups := verdict.splitReason()
	switch {
	case e.Kind == health.KindBackups:
		condition, reason = "short of backups", backups
	case e.state == health.Unknown:
		condition = "out of sight"
	}
	text := e.who() + " " + e.lasted(condition)
	if reason != "" {
		text += ": " + reason
	}
	members := verdict.members()
	suspects := slices.DeleteFunc(slices.Clone(members), func(m health.Member) bool { return m.State == health.Up && m.Note == "" })
	if len(suspects) == 0 {
		suspects = members
	}
	return text + ".", hostsOf(suspects)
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
		text += ", while " + notWatching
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
