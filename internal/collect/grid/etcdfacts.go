package grid

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

func (s etcdStatus) state(sheet *sheet, members []etcdMember) {
	sheet.word(facts.System, s.Header.cluster())
	sheet.word(facts.Alarm, etcdAlarm(strings.Join(s.Errors, " ")))
	raft := sheet.group(mainGroup)
	raft.word(facts.Role, s.role())
	if s.Term > 0 {
		raft.count(facts.Term, s.Term)
	}
	raft.count(facts.CommitIndex, s.Committed)
	raft.count(facts.AppliedIndex, s.Applied)
	raft.word(facts.LeaderName, facts.Unnamed)
	if s.Leader == 0 {
		raft.word(facts.LeaderName, facts.None)
	} else if at := slices.IndexFunc(members, func(m etcdMember) bool { return m.ID == s.Leader }); at >= 0 {
		raft.word(facts.LeaderName, members[at].Name)
	}
}

func (s etcdStatus) role() string {
	switch {
	case s.IsLearner:
		return facts.Learner
	case s.Leader == 0:
		return facts.Candidate
	case s.Leader == s.Header.MemberID:
		return facts.Leader
	}
	return facts.Follower
}

// etcdAlarm finds an alarm in etcd's words for what is wrong.
func etcdAlarm(trouble string) string {
	switch {
	case strings.Contains(trouble, "CORRUPT"):
		return "etcd's database is corrupt (alarm CORRUPT)"
	case strings.Contains(trouble, "NOSPACE"):
		return "etcd's database is full (alarm NOSPACE)"
	}
	return facts.None
}

func (l etcdMemberList) state(sheet *sheet, local etcdStatus, inTouch map[uint64]bool, touchKnown bool) {
	other := func(problem string) bool {
		return etcdAlarm(problem) == facts.None && !strings.Contains(problem, "no leader")
	}
	sheet.trouble(facts.Warning, slices.ContainsFunc(local.Errors, other), "etcd's status lists an error")
	var voters, votersUp uint64
	for _, m := range l.Members {
		self := m.ID == local.Header.MemberID
		if address := m.greetingURL(); address != nil && self {
			sheet.self(address.Host)
		} else if address != nil {
			if sheet.peer(address.Host); inTouch[m.ID] && !m.IsLearner {
				sheet.inTouchWith(address.Host)
			}
		}
		// A learner that has just been added is no loss, so it must have been connected once.
		if connected, ever := inTouch[m.ID]; m.IsLearner && m.Name != "" && ever && !connected && local.role() == facts.Leader {
			sheet.word(facts.Warning, "learner "+m.Name+" is out of touch")
		}
		if !m.IsLearner {
			if voters++; self || inTouch[m.ID] {
				votersUp++
			}
		}
	}
	if voters > 0 {
		sheet.group(mainGroup).count(facts.Voters, voters)
	}
	if voters > 0 && touchKnown {
		sheet.group(mainGroup).count(facts.VotersUp, votersUp)
	}
}

// greetingURL is where the other members' agents try this one, or nil if it has never
// started. The peer port is sure to be open to them. With TLS it wants a peer's
// certificate, though, where the agent has a client's.
func (m etcdMember) greetingURL() *url.URL {
	if m.Name == "" || len(m.PeerURLs) == 0 {
		return nil
	}
	peer, err := url.Parse(m.PeerURLs[0])
	if err != nil || peer.Port() == "" {
		return nil
	}
	for _, text := range m.ClientURLs {
		client, err := url.Parse(text)
		if err == nil && peer.Scheme == "https" && client.Port() != "" && (isLocal(peer.Hostname()) || !isLocal(client.Hostname())) {
			return client
		}
	}
	return peer
}

// isLocal reports whether a host means whichever machine it is used on.
func isLocal(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}
