package grid

import (
	"context"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// maxZooKeeperReply is far above the few dozen kilobytes of mntr.
const maxZooKeeperReply = 4 << 20

// zooKeeper reads ZooKeeper by four-letter words. Only srvr is needed; mntr adds
// the leader's count of its followers. ruok is useless: it is imok without a quorum.
type zooKeeper struct {
	*endpoint
	observer bool // as of the last time that it was serving
}

func zooKeeperSystem() system {
	return system{name: "zookeeper", url: "tcp://127.0.0.1:2181", voter: true, open: openZooKeeper}
}

func openZooKeeper(e *endpoint, _ params) (reader, error) { return &zooKeeper{endpoint: e}, nil }

func (r *zooKeeper) read(ctx context.Context, sheet *sheet) error {
	reply, err := r.ask(ctx, "srvr")
	if err != nil {
		return err
	}
	server, raft := fields(reply, ":"), sheet.group(mainGroup)
	mode := server["Mode"]
	if mode == "read-only" || strings.Contains(reply, "not currently serving requests") {
		raft.word(facts.LeaderName, facts.None)
		raft.word(facts.Role, facts.Candidate)
		if r.observer {
			raft.word(facts.Role, facts.Learner)
		}
		return nil
	}
	role := map[string]string{"leader": facts.Leader, "standalone": facts.Leader, "follower": facts.Follower, "observer": facts.Learner}[mode]
	zxid, err := strconv.ParseUint(server["Zxid"], 0, 64)
	if role == "" || err != nil {
		return unexpected("ZooKeeper's")
	}
	r.observer = role == facts.Learner
	raft.word(facts.Role, role)
	raft.word(facts.LeaderName, facts.Unnamed)
	raft.count(facts.Term, zxid>>32)
	raft.count(facts.CommitIndex, zxid&math.MaxUint32)
	if mode == "standalone" {
		raft.count(facts.Voters, 1)
		return nil
	}
	sheet.lapse = r.readPeers(ctx, raft)
	return nil
}

func (r *zooKeeper) readPeers(ctx context.Context, raft groupSheet) error {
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
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline)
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
		return "", blind("add "+word+" to ZooKeeper's 4lw.commands.whitelist", nil)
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
