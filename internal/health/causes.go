package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// CauseKind says what a Cause is about.
type CauseKind string

// Causes about hosts and sources.
const (
	HostsSilent    CauseKind = "hosts_silent" // Members, or for a child grid Count of Of
	HostsStopped   CauseKind = "hosts_stopped"
	HostsStale     CauseKind = "hosts_stale"
	HostsFlapping  CauseKind = "hosts_flapping"
	HostsUnlisted  CauseKind = "hosts_unlisted"
	HostsUnwatched CauseKind = "hosts_unwatched"
	NoHostHeard    CauseKind = "no_host_heard" // Detail names the daemon that answers
	SourceDown     CauseKind = "source_down"
	NeverPolled    CauseKind = "never_polled"
	NotPolledYet   CauseKind = "not_polled_yet"
	NotWatching    CauseKind = "not_watching" // gmetad was not running
)

// Causes about the members of any system.
const (
	MembersDown    CauseKind = "members_down"
	MembersUnseen  CauseKind = "members_unseen"
	MemberFault    CauseKind = "member_fault" // it is up, but has a Fault
	LinksDown      CauseKind = "links_down"
	MajoritySilent CauseKind = "majority_silent"
	NotServing     CauseKind = "not_serving"    // the question was refused, or hangs
	PartlyServing  CauseKind = "partly_serving" // its answer shows a part that does not serve
	Unproven       CauseKind = "unproven"       // no member can tell whether it serves
	WritesRefused  CauseKind = "writes_refused"
	Warned         CauseKind = "warning"
	Estranged      CauseKind = "different_systems"
	Starting       CauseKind = "starting"
	Joining        CauseKind = "joining"
	LossReported   CauseKind = "loss_reported"
	LossPastBackup CauseKind = "loss_past_backups" // Count members went, with Of backups
	// Recorded is a reason from history that was written without its causes.
	Recorded CauseKind = "recorded"
)

// Causes about consensus groups. Those that count have Count of Of voters.
const (
	TwoLeaders    CauseKind = "two_leaders"
	NoQuorum      CauseKind = "no_quorum"
	NoLeader      CauseKind = "no_leader"
	Electing      CauseKind = "electing"
	VotersShort   CauseKind = "voters_short"
	VotersInDoubt CauseKind = "voters_in_doubt"
	VotersVouched CauseKind = "voters_vouched"
	VotersNoAgent CauseKind = "voters_without_agent"
	VotersRetired CauseKind = "voters_retired" // but not removed from the group
	Margin        CauseKind = "margin"         // it can lose Count more
	NoMargin      CauseKind = "no_margin"
	InSplitStore  CauseKind = "in_split_store"
)

// Causes about stores.
const (
	SplitBrain      CauseKind = "split_brain" // some see Count of the Of that run
	TwoMasters      CauseKind = "two_masters"
	OwnedTwice      CauseKind = "owned_twice"
	NoMemberUp      CauseKind = "no_member_up"
	NoMemberSeen    CauseKind = "no_member_seen"
	NoMaster        CauseKind = "no_master"
	NoMasterSeen    CauseKind = "no_master_seen"
	Unowned         CauseKind = "partitions_unowned"
	UnderMinimum    CauseKind = "partitions_under_minimum"
	MembersShort    CauseKind = "members_short"
	MembersInDoubt  CauseKind = "members_in_doubt"
	ListedDead      CauseKind = "listed_dead"
	Migrating       CauseKind = "migrating"
	BackupsMissing  CauseKind = "backups_missing"
	BackupsMoving   CauseKind = "backups_moving"
	BackupsUnproven CauseKind = "backups_not_in_place"
)

// maxCauseMembers bounds the names in one cause. Count then has the true number.
const maxCauseMembers = 256

// Cause is one part of why a verdict is as it is. Programs read its fields, and people its Text.
type Cause struct {
	Kind    CauseKind `json:"kind"`
	Members []string  `json:"members,omitempty"` // members or hosts
	Count   int64     `json:"count,omitempty"`
	Of      int64     `json:"of,omitempty"`
	AtMost  bool      `json:"at_most,omitempty"` // Count is an upper bound
	Fault   Fault     `json:"fault,omitempty"`   // if all the Members share it
	Detail  string    `json:"detail,omitempty"`  // a member's note, or the system's own words
	Text    string    `json:"text"`
}

// causes is a list under construction. Its methods skip what does not apply.
type causes []Cause

func because(kind CauseKind) causes { return causes{{Kind: kind}} }

func (c causes) and(more ...causes) causes { return slices.Concat(append([]causes{c}, more...)...) }

func (c causes) when(condition bool) causes {
	if !condition {
		return nil
	}
	return c
}

func counting(kind CauseKind, count, of int64) causes {
	return causes{{Kind: kind, Count: count, Of: of}}
}

// naming is a cause about some members, and nothing if there are none.
func naming(kind CauseKind, names []string, detail string) causes {
	if len(names) == 0 {
		return nil
	}
	return causes{{Kind: kind, Members: names[:min(len(names), maxCauseMembers)], Count: int64(len(names)), Detail: detail}}
}

// absences says who is down and who cannot be seen, with the fault if all share it.
func absences(members []Member) causes {
	cause := func(state Presence, kind CauseKind) causes {
		var names []string
		var shared Member
		for _, member := range members {
			if member.State != state {
				continue
			}
			if names = append(names, member.Name); len(names) == 1 {
				shared = member
			}
			if member.Note != shared.Note {
				shared.Note = ""
			}
			if member.Fault != shared.Fault {
				shared.Fault = ""
			}
		}
		found := naming(kind, names, shared.Note)
		if found != nil {
			found[0].Fault = shared.Fault
		}
		return found
	}
	return cause(Down, MembersDown).and(cause(Unseen, MembersUnseen))
}

// faults names the members that are up and have something wrong, together where it is the same.
func faults(members []Member) (found causes) {
	for _, member := range members {
		if member.State != Up || member.Fault == "" {
			continue
		}
		at := slices.IndexFunc(found, func(c Cause) bool { return c.Fault == member.Fault && sharedFaultNotes[c.Fault] != "" })
		if at < 0 && len(found) < maxNamed {
			at, found = len(found), append(found, Cause{Kind: MemberFault, Fault: member.Fault, Detail: member.Note})
		}
		if at >= 0 {
			if found[at].Count++; found[at].Count <= maxCauseMembers {
				found[at].Members = append(found[at].Members, member.Name)
			}
		}
	}
	return found
}

// NewVerdict puts causes into words. It keeps the list.
func NewVerdict(state State, since int64, why ...Cause) Verdict {
	clauses := make([]string, len(why))
	for i := range why {
		why[i].Text = why[i].describe()
		clauses[i] = why[i].Text
	}
	return Verdict{State: state, Reason: strings.Join(clauses, "; "), Causes: why, Since: since}
}

// Has reports whether the verdict has a cause of some kind.
func (v Verdict) Has(kind CauseKind) bool {
	return slices.ContainsFunc(v.Causes, func(c Cause) bool { return c.Kind == kind })
}

// Culprits lists the members or hosts that the verdict blames, sorted.
func (v Verdict) Culprits() (names []string) {
	for _, cause := range v.Causes {
		if cause.Kind != NotServing && cause.Kind != PartlyServing && cause.Kind != Unproven { // these name who asked
			names = append(names, cause.Members...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Faulty lists the culprits that are known to be in trouble, and not only out of sight.
func (v Verdict) Faulty() []string {
	return Verdict{Causes: kept(v.Causes, func(c Cause) bool { return c.Kind != MembersUnseen })}.Culprits()
}

// OfBackups reports whether the cause is that backups are or may be missing.
func (c Cause) OfBackups() bool {
	return c.Kind == BackupsMissing || c.Kind == BackupsMoving || c.Kind == BackupsUnproven
}

// fixedWords are the causes whose text has nothing to fill in.
var fixedWords = map[CauseKind]string{
	SourceDown:      "its data source does not answer",
	NeverPolled:     "this data source has never answered",
	NotPolledYet:    "it has not been polled since gmetad started",
	NotWatching:     "gmetad was not running",
	Starting:        "it is starting",
	Joining:         "a new member is joining",
	NoLeader:        "no leader",
	Electing:        "no leader reported yet",
	VotersVouched:   "every voter is in touch with its peers",
	NoMargin:        "one more failure loses quorum",
	InSplitStore:    "its members may be on different sides of a split brain",
	NoMemberUp:      "no member is up",
	NoMemberSeen:    "no member is known to be up",
	NoMaster:        "no master is active",
	NoMasterSeen:    "no active master is in sight",
	Unowned:         "some partitions have no owner",
	UnderMinimum:    "some partitions have too few replicas to take writes",
	Migrating:       "partitions are migrating",
	BackupsMissing:  "some partitions lack backups",
	BackupsMoving:   "partitions are migrating, and may lack backups",
	BackupsUnproven: "not all backups are in place",
}

func (c Cause) describe() string {
	if words, ok := fixedWords[c.Kind]; ok {
		return words
	}
	who, aside := List(c.Members, c.Count), ""
	are := who + " are "
	if c.Count == 1 {
		are = who + " is "
	}
	if c.Detail != "" {
		aside = " (" + c.Detail + ")"
	}
	share := fmt.Sprintf("%d of %d", c.Count, c.Of)
	if c.AtMost {
		share = "at most " + share
	}
	switch c.Kind {
	case HostsSilent:
		if c.Of > 0 {
			return share + " hosts silent"
		}
		return are + "silent"
	case HostsStopped:
		return are + "silent since gmond was stopped"
	case HostsStale:
		return are + "sending heartbeats but no metrics"
	case HostsFlapping:
		return are + "flapping"
	case HostsUnlisted:
		return are + "no longer listed"
	case HostsUnwatched:
		return are + "listed only by a failover address of the data source, and so not watched"
	case NoHostHeard:
		return "its " + c.Detail + " answers but hears no host"
	case MembersDown:
		return are + "down" + aside
	case MembersUnseen:
		return are + "out of sight" + aside
	case MemberFault:
		if c.Count > 1 {
			return who + " " + sharedFaultNotes[c.Fault]
		}
		return who + " " + c.Detail
	case LinksDown:
		return "the network fails between " + who
	case MajoritySilent:
		return share + " members have gone silent while the rest of the cluster is heard"
	case NotServing:
		return "requests " + c.Detail + " on " + who
	case PartlyServing:
		return cmp.Or(c.Detail, "a part of it does not serve") + " (on " + who + ")"
	case Unproven:
		return "no member can tell whether it serves" + aside
	case WritesRefused:
		return "writes are refused: " + c.Detail + " (on " + who + ")"
	case Warned:
		return c.Detail + " (on " + who + ")"
	case Estranged:
		return who + " belong to different systems; if that is intended, give each its own instance name"
	case LossReported:
		return "data may have been lost: " + c.Detail + " (on " + who + ")"
	case LossPastBackup:
		return fmt.Sprintf("data may have been lost: %d of its members went at once, and it is safe against losing only %d", c.Count, c.Of)
	case TwoLeaders:
		return who + " both lead"
	case NoQuorum:
		return "no quorum: " + share + " voters up"
	case VotersShort:
		return share + " voters up"
	case VotersInDoubt:
		return share + " voters known to be up"
	case VotersNoAgent:
		return fmt.Sprintf("no agent reports on %d", c.Count)
	case VotersRetired:
		if len(c.Members) == 0 {
			return fmt.Sprintf("its configuration still counts %d that gmetad was told to retire", c.Count)
		}
		return are + "retired, but not yet removed from its configuration"
	case Margin:
		return fmt.Sprintf("can lose %d more", c.Count)
	case SplitBrain:
		return fmt.Sprintf("split brain: %d members are running, but some see only %d", c.Of, c.Count)
	case TwoMasters:
		return are + "active at once"
	case OwnedTwice:
		return fmt.Sprintf("members own %d partitions between them, but there are only %d", c.Count, c.Of)
	case MembersShort:
		return share + " members up"
	case MembersInDoubt:
		return share + " members known to be up"
	case ListedDead:
		return fmt.Sprintf("it lists %d as dead", c.Count)
	}
	return c.Detail
}
