package grid

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// maxZooKeeperReply is far above the few dozen kilobytes of mntr.
	maxZooKeeperReply = 4 << 20
	// A server that refuses sessions this often in a row is left alone for a while,
	// as it does if it demands SASL, and logs each refusal.
	zkRefusalsAllowed = 3
	zkRefusedGap      = 10 * time.Minute
	// zkStartLimit is how long a server that has just come up may take to join.
	zkStartLimit = time.Minute
)

// zooKeeper reads a server by four-letter words, of which only srvr is needed.
//
// Those are no probe: a follower whose leader has stopped calls itself a follower for
// syncLimit ticks more. So the probe keeps a session, and has it sync with the leader.
type zooKeeper struct {
	*endpoint
	ensemble atomic.Pointer[zkEnsemble] // from the probe

	joined atomic.Bool // it has been seen to serve

	// These are the read's.
	wasListed bool      // in the membership
	absentAt  time.Time // when nothing last listened
	observer  bool      // when it was last serving
	mntrAt    time.Time // when to ask for mntr again, after a refusal

	// These are the probe's.
	session  *zkSession
	mode     string // for as long as the session lasts
	refusals int
	retryAt  time.Time
}

// zkEnsemble is the membership, with each server as the address of its client port.
type zkEnsemble struct {
	self              string
	voters, observers []string
}

func zooKeeperSystem() system {
	return system{name: "zookeeper", url: "tcp://127.0.0.1:2181", voter: true, open: openZooKeeper, discover: discoverZooKeeper}
}

func openZooKeeper(e *endpoint, _ params) (reader, error) {
	r := &zooKeeper{endpoint: e}
	r.ensemble.Store(&zkEnsemble{})
	return r, nil
}

func (r *zooKeeper) close() {
	if r.session != nil {
		r.session.end()
	}
}

func (r *zooKeeper) probe(ctx context.Context, sheet *sheet) error {
	if r.session != nil {
		if err := r.sync(ctx, sheet); r.session != nil {
			return err
		} else if timedOut(err) { // The session shows that it used to answer, also if it leads.
			return &servingError{facts.Hangs, "it leaves a client's request unanswered"}
		}
		sheet.wantRead() // It has stopped, or changed its role.
	}
	if time.Now().Before(r.retryAt) {
		sheet.partialErr = unreadable("it gives no session without a login, so only its own view is known", nil)
		return errNoAnswerHere
	}
	server, err := r.srvr(ctx)
	switch {
	case timedOut(err):
		return down("no answer") // This needs no other member.
	case err != nil:
		return err
	case !server.serving():
		return notServing("it is not part of a quorum")
	}
	r.mode = server.mode
	if r.session, err = openZKSession(ctx, r.endpoint); err == nil {
		sheet.wantRead()
		err = r.sync(ctx, sheet)
	}
	if r.session != nil || timedOut(err) {
		return err
	}
	if r.refusals++; r.refusals >= zkRefusalsAllowed {
		r.retryAt = time.Now().Add(zkRefusedGap)
		r.joined.Store(true)
	}
	return errNoAnswerHere
}

// sync drops the session if it fails.
func (r *zooKeeper) sync(ctx context.Context, sheet *sheet) error {
	var config string
	err := r.session.sync(ctx)
	if err == nil {
		config, err = r.session.config(ctx)
	}
	if err != nil {
		_ = r.session.conn.Close()
		r.session = nil
		return err
	}
	ensemble := parseZKEnsemble(config, r.session.serverID, r.base.Port())
	if before := r.ensemble.Swap(ensemble); len(before.voters) != len(ensemble.voters) || before.self != ensemble.self {
		sheet.wantRead()
	}
	r.joined.Store(true)
	r.refusals = 0
	ensemble.state(sheet)
	// A leader answers a sync without asking anyone, so its answer is no evidence
	// of a quorum. A follower's shows two voters in touch, which is a majority of three.
	switch {
	case r.mode == "standalone" || len(ensemble.voters) == 1:
	case r.mode != "follower" || len(ensemble.voters) > 0 && ensemble.self == "":
		return errNoAnswerHere
	case len(ensemble.voters) > 3:
		sheet.needsMajorityOf(ensemble.voters)
	}
	return nil
}

// parseZKEnsemble reads lines such as "server.1=n1:2888:3888:participant;0.0.0.0:2181".
// A server whose line lacks the client port is taken to use the same one as this.
func parseZKEnsemble(config string, ownID int, ownPort string) *zkEnsemble {
	ensemble := &zkEnsemble{}
	for key, line := range fields(config, "=") {
		number, isServer := strings.CutPrefix(key, "server.")
		id, err := strconv.ParseUint(number, 10, 64)
		if !isServer || err != nil {
			continue
		}
		quorum, client, _ := strings.Cut(line, ";")
		client, _, _ = strings.Cut(client, ";") // A TLS port may follow.
		host, port, err := net.SplitHostPort(client)
		if err != nil {
			port = cmp.Or(client, ownPort)
		}
		if err != nil || host == "" || isLocal(host) {
			if host, _, _ = strings.Cut(quorum, ":"); strings.HasPrefix(quorum, "[") {
				host, _, _ = strings.Cut(quorum[1:], "]")
			}
		}
		address := net.JoinHostPort(host, port)
		if int(id%256) == ownID {
			ensemble.self = address
		}
		if strings.HasSuffix(quorum, ":observer") {
			ensemble.observers = append(ensemble.observers, address)
		} else {
			ensemble.voters = append(ensemble.voters, address)
		}
	}
	return ensemble
}

func (e *zkEnsemble) state(sheet *sheet) {
	if len(e.voters) > 0 {
		sheet.group(mainGroup).count(facts.Voters, uint64(len(e.voters)))
	}
	all := slices.Sorted(slices.Values(slices.Concat(e.voters, e.observers)))
	// Servers that share a host cannot be told apart unless their lines give the client ports.
	if e.self == "" || len(slices.Compact(slices.Clone(all))) < len(all) {
		return
	}
	sheet.self(e.self)
	for _, address := range all {
		sheet.peer(address)
	}
}

// zkServer is the reply to srvr.
type zkServer struct {
	mode string // empty if it serves nobody
	zxid uint64
}

func (s zkServer) serving() bool { return s.mode != "" && s.mode != "read-only" }

func (s zkServer) role() string {
	return map[string]string{"leader": facts.Leader, "standalone": facts.Leader, "follower": facts.Follower, "observer": facts.Learner}[s.mode]
}

func (r *zooKeeper) srvr(ctx context.Context) (zkServer, error) {
	reply, err := r.ask(ctx, "srvr")
	if err != nil || strings.Contains(reply, "not currently serving requests") {
		return zkServer{}, err
	}
	line := fields(reply, ":")
	server := zkServer{mode: line["Mode"]}
	if server.zxid, err = strconv.ParseUint(line["Zxid"], 0, 64); server.mode != "read-only" && (err != nil || server.role() == "") {
		return server, unexpected("ZooKeeper's")
	}
	return server, nil
}

func (r *zooKeeper) read(ctx context.Context, sheet *sheet) error {
	server, err := r.srvr(ctx)
	if errors.Is(err, syscall.ECONNREFUSED) {
		r.absentAt = time.Now()
	}
	if err != nil {
		return err
	}
	// It says the same while it starts as when it has lost its quorum.
	if !r.joined.Load() && time.Since(r.absentAt) < zkStartLimit {
		sheet.word(facts.Phase, facts.Starting)
	} else if server.serving() {
		r.joined.Store(true)
	}
	ensemble, raft := r.ensemble.Load(), sheet.group(mainGroup)
	ensemble.state(sheet)
	if !server.serving() {
		raft.word(facts.LeaderName, facts.None)
		raft.word(facts.Role, facts.Candidate)
		if r.observer {
			raft.word(facts.Role, facts.Learner)
		}
		return nil
	}
	// A server follows the ensemble before it is added to it, and after it is removed.
	outside := server.role() == facts.Follower && len(ensemble.voters) > 0 && ensemble.self == ""
	r.observer, r.wasListed = server.role() == facts.Learner || outside && !r.wasListed, r.wasListed || ensemble.self != ""
	switch {
	case r.observer:
		raft.word(facts.Role, facts.Learner)
	case outside:
		raft.word(facts.Role, facts.None)
	default:
		raft.word(facts.Role, server.role())
	}
	raft.word(facts.LeaderName, facts.Unnamed)
	raft.count(facts.Term, server.zxid>>32)
	raft.count(facts.CommitIndex, server.zxid&math.MaxUint32)
	switch {
	case server.mode == "standalone":
		raft.count(facts.Voters, 1)
	case len(ensemble.voters) == 0:
		sheet.partialErr = r.countVoters(ctx, raft)
	case server.mode == "leader" && time.Now().After(r.mntrAt):
		// The count of followers is welcome, but peers are tried anyway.
		if wraps[*failure](r.countVoters(ctx, raft)) {
			r.mntrAt = time.Now().Add(zkRefusedGap)
		}
	}
	return nil
}

func (r *zooKeeper) countVoters(ctx context.Context, raft groupSheet) error {
	reply, err := r.ask(ctx, "mntr")
	if err != nil {
		return err
	}
	monitor := fields(reply, "\t")
	if followers, err := strconv.ParseUint(monitor["zk_synced_followers"], 10, 32); err == nil {
		raft.count(facts.VotersUp, followers+1)
	}
	if voters, ok := monitor["zk_quorum_size"]; ok { // despite its name
		raft.parsed(facts.Voters, voters)
		return nil
	}
	// Before 3.6, only conf lists the voters.
	reply, err = r.ask(ctx, "conf")
	if voters := strings.Count(reply, ":participant"); voters > 0 {
		raft.count(facts.Voters, uint64(voters))
	}
	return err
}

func (r *zooKeeper) ask(ctx context.Context, word string) (string, error) {
	conn, err := r.dial(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer bind(ctx, conn)()
	if _, err := io.WriteString(conn, word); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(io.LimitReader(conn, maxZooKeeperReply))
	switch {
	case err != nil:
		return "", err
	case len(reply) == 0:
		return "", io.EOF
	case strings.Contains(string(reply), "not in the whitelist"):
		return "", unreadable("add "+word+" to ZooKeeper's 4lw.commands.whitelist", nil)
	}
	return string(reply), nil
}

// fields reads lines of a key, a separator and a value.
func fields(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, separator); ok {
			found[key] = strings.TrimSpace(value)
		}
	}
	return found
}
