package grid

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// etcd reads etcd 3.4 and later. It leaves alone /health and the alarm list,
// which go through Raft and hang without a quorum.
type etcd struct {
	*endpoint
	session string // the token that a login gave
}

// etcdStatus is a reply in which numbers are strings, and zeros are left out.
type etcdStatus struct {
	Header struct {
		ClusterID uint64 `json:"cluster_id,string"`
		MemberID  uint64 `json:"member_id,string"`
	}
	Leader    uint64 `json:"leader,string"`
	Term      uint64 `json:"raftTerm,string"`
	Committed uint64 `json:"raftIndex,string"`
	Applied   uint64 `json:"raftAppliedIndex,string"`
	IsLearner bool
	Errors    []string
}

type etcdMember struct {
	ID        uint64 `json:"ID,string"`
	Name      string
	IsLearner bool
}

func etcdSystem() system {
	return system{name: "etcd", url: "http://127.0.0.1:2379", params: loginParams(), voter: true, open: openEtcd}
}

func openEtcd(e *endpoint, _ params) (reader, error) {
	r := &etcd{endpoint: e}
	e.authorize = func(request *http.Request) error {
		if r.session != "" {
			request.Header.Set("Authorization", r.session)
		}
		return nil
	}
	return r, nil
}

func (r *etcd) read(ctx context.Context, sheet *sheet) error {
	var status etcdStatus
	if err := r.call(ctx, "/v3/maintenance/status", &status); err != nil {
		return err
	}
	if status.Header.MemberID == 0 {
		return unexpected("etcd's")
	}
	sheet.word(facts.System, strconv.FormatUint(status.Header.ClusterID, 16))
	status.troubles(sheet)
	raft := sheet.group(mainGroup)
	raft.word(facts.Role, status.role())
	raft.count(facts.Term, status.Term)
	raft.count(facts.CommitIndex, status.Committed)
	raft.count(facts.AppliedIndex, status.Applied)
	raft.word(facts.LeaderName, facts.Unnamed)
	if status.Leader == 0 {
		raft.word(facts.LeaderName, facts.None)
	}
	if !status.IsLearner { // a learner refuses to list members
		sheet.lapse = r.readPeers(ctx, status, raft)
	}
	return nil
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

func (s etcdStatus) troubles(sheet *sheet) {
	var alarm, warning string
	for _, problem := range s.Errors {
		switch {
		case strings.Contains(problem, "NOSPACE"):
			alarm = "etcd's database is full (alarm NOSPACE)"
		case strings.Contains(problem, "CORRUPT"):
			alarm = "etcd's database is corrupt (alarm CORRUPT)"
		case !strings.Contains(problem, "no leader"):
			warning = "etcd's status lists an error"
		}
	}
	sheet.trouble(facts.Alarm, alarm != "", alarm)
	sheet.trouble(facts.Warning, warning != "", warning)
}

func (r *etcd) readPeers(ctx context.Context, status etcdStatus, raft groupSheet) error {
	var list struct{ Members []etcdMember }
	if err := r.call(ctx, "/v3/cluster/member/list", &list); err != nil {
		return err
	}
	voters := slices.DeleteFunc(list.Members, func(m etcdMember) bool { return m.IsLearner })
	if len(voters) == 0 {
		return unexpected("etcd's member list")
	}
	raft.count(facts.Voters, uint64(len(voters)))
	if at := slices.IndexFunc(voters, func(m etcdMember) bool { return m.ID == status.Leader }); at >= 0 {
		raft.word(facts.LeaderName, voters[at].Name)
	}
	return r.fetch(ctx, "/metrics", nil, func(page io.Reader) error {
		active, err := etcdActivePeers(page)
		if err == nil {
			raft.count(facts.VotersUp, tally(voters, func(m etcdMember) bool { return active[m.ID] || m.ID == status.Header.MemberID }))
		}
		return err
	})
}

// etcdActivePeers finds, on the metrics page, the peers that have a connection.
func etcdActivePeers(page io.Reader) (map[uint64]bool, error) {
	active, genuine := map[uint64]bool{}, false
	lines := bufio.NewScanner(page)
	for lines.Scan() {
		genuine = genuine || bytes.HasPrefix(lines.Bytes(), []byte("etcd_server_has_leader"))
		if !bytes.HasPrefix(lines.Bytes(), []byte("etcd_network_active_peers{")) {
			continue
		}
		_, rest, _ := strings.Cut(lines.Text(), `Remote="`)
		hex, _, _ := strings.Cut(rest, `"`)
		if id, err := strconv.ParseUint(hex, 16, 64); err == nil {
			active[id] = !strings.HasSuffix(rest, " 0")
		}
	}
	if !genuine {
		return nil, cmp.Or(lines.Err(), unexpected("etcd's metrics page"))
	}
	return active, lines.Err()
}

// call logs in only when refused, since a login needs a quorum.
func (r *etcd) call(ctx context.Context, path string, into any) error {
	err := r.postJSON(ctx, path, []byte("{}"), into)
	if r.username == "" || status(err)/100 != 4 {
		return err
	}
	password, err := r.password.Reveal()
	if err != nil {
		return err
	}
	r.session = ""
	credentials, _ := json.Marshal(map[string]string{"name": r.username, "password": password})
	var login struct{ Token string }
	if err := r.postJSON(ctx, "/v3/auth/authenticate", credentials, &login); err != nil {
		return blind("the login failed; check username and password", err)
	}
	r.session = login.Token
	return r.postJSON(ctx, path, []byte("{}"), into)
}
