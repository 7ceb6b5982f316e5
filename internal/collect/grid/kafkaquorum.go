package grid

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// kafkaFetchAge is how many milliseconds ago a voter that is in touch has last
// fetched from the leader, at most. An idle one fetches every 500.
const kafkaFetchAge = 2000

// kafkaRejectionPause spares the logs of controllers that do not take our credentials.
const kafkaRejectionPause = 5 * time.Minute

// kafkaQuorum is what came of asking the controllers. Only the leader describes the quorum.
type kafkaQuorum struct {
	leader    *kmsg.DescribeQuorumResponse // nil if none answered
	addresses map[int32]string             // of the voters, as far as known
	answering uint64                       // controllers that answered, leader or not
	doubt     error                        // why a leader might have been missed
}

// kafkaVoter is a node that is both a broker and a voter, with its controller's address.
type kafkaVoter struct {
	node    *kafkaNode
	address string
}

// votesAlone returns the local node if its broker gave that refusal while its controller runs.
// Such a node is in the quorum well before its broker listens, and the broker cannot start without a quorum.
func (r *kafka) votesAlone(ctx context.Context, brokerErr error) *kafkaNode {
	voter := r.voter.Load()
	if voter == nil || !errors.Is(brokerErr, syscall.ECONNREFUSED) {
		return nil
	}
	conn, err := (&net.Dialer{Timeout: peerPatience}).DialContext(ctx, "tcp", voter.address)
	if err != nil {
		return nil
	}
	_ = conn.Close()
	return voter.node
}

// askQuorum asks the controllers. Asking through the broker is the second choice,
// since a broker waits 30 s for a leader that has gone silent before it tries the new one.
func (r *kafka) askQuorum(ctx context.Context, node *kafkaNode) (q kafkaQuorum) {
	listener := ""
	if names := splitList(node.config["controller.listener.names"]); len(names) > 0 {
		listener = names[0]
	}
	connect, doubt := r.controllerClient(node, listener)
	if q.doubt = doubt; doubt == nil && time.Since(r.rejected.at) < kafkaRejectionPause {
		q.doubt = r.rejected.why
	} else if doubt == nil {
		q = r.findLeader(ctx, r.controllerAddresses(node), connect)
		if node.broker && q.answering == 0 && q.doubt != nil {
			r.rejected.at, r.rejected.why = time.Now(), q.doubt
		}
	}
	if q.leader == nil && q.doubt != nil {
		q = r.askThroughBroker(ctx, q.doubt)
	}
	if q.leader != nil {
		r.voters = kafkaVoters(q.leader, listener)
	}
	q.addresses = r.voters
	if len(r.voters) == 0 {
		q.addresses = kafkaStaticVoters(node)
	}
	return q
}

// findLeader asks the last leader, and the other controllers only if that one does not have a quorum.
func (r *kafka) findLeader(ctx context.Context, addresses []string, connect func(string) *kafkaclient.Client) (q kafkaQuorum) {
	r.controllers.keepOnly(addresses)
	if slices.Contains(addresses, r.leader) {
		// Half of the time is kept for the others.
		ctx, cancel := context.WithTimeout(ctx, peerPatience/2)
		defer cancel()
		if answer := r.controllers.askAll(ctx, []string{r.leader}, connect)[0]; answer.err == nil && kafkaHasQuorum(kafkaLog(answer.reply)) {
			return kafkaQuorum{leader: answer.reply}
		}
	}
	r.leader = ""
	for i, answer := range r.controllers.askAll(ctx, addresses, connect) {
		if answer.err != nil {
			if state, cause := diagnose(answer.err); state != facts.Down {
				q.doubt = unreadable("cannot ask the controllers: "+cause, nil)
			}
			continue
		}
		q.answering++
		// A deposed leader goes on answering for some seconds.
		if log := kafkaLog(answer.reply); log != nil && (q.leader == nil || log.LeaderEpoch > kafkaLog(q.leader).LeaderEpoch) {
			q.leader, r.leader = answer.reply, addresses[i]
		}
	}
	return q
}

func (r *kafka) askThroughBroker(ctx context.Context, doubt error) kafkaQuorum {
	switch answer := r.relay.askAll(ctx, []string{r.base.Host}, r.peerClient)[0]; {
	case answer.err == nil && kafkaLog(answer.reply) != nil:
		return kafkaQuorum{leader: answer.reply}
	case answer.err != nil && !timedOut(answer.err):
		return kafkaQuorum{doubt: answer.err}
	case r.relay.byAddress[r.base.Host].answered:
		return kafkaQuorum{}
	}
	return kafkaQuorum{doubt: doubt}
}

// controllerAddresses prefers the leader's last list of voters to the configuration, which may name only some.
func (r *kafka) controllerAddresses(node *kafkaNode) []string {
	for _, voters := range []map[int32]string{r.voters, kafkaStaticVoters(node)} {
		if len(voters) > 0 {
			return slices.Sorted(maps.Values(voters))
		}
	}
	return splitList(node.config["controller.quorum.bootstrap.servers"])
}

// controllerClient says how to connect to a controller, whose listener may be secured otherwise than the one in url.
func (r *kafka) controllerClient(node *kafkaNode, listener string) (func(string) *kafkaclient.Client, error) {
	if !node.broker {
		return r.peerClient, nil
	}
	protocol := kafkaProtocol(node.config["listener.security.protocol.map"], listener)
	secure := strings.HasSuffix(protocol, "SSL")
	var login sasl.Mechanism
	if strings.HasPrefix(protocol, "SASL") {
		// A secret that url sends under TLS must not go anywhere else without it.
		if login = r.mechanism(node.config["sasl.mechanism.controller.protocol"]); login == nil || r.secure() && !secure {
			return nil, unreadable("the credentials do not suit their listener", nil)
		}
	}
	if secure && !r.secure() {
		return nil, unreadable("their listener speaks TLS, and url does not", nil)
	}
	return func(address string) *kafkaclient.Client {
		return &kafkaclient.Client{Login: login, Dial: func(ctx context.Context) (net.Conn, error) {
			if secure {
				return r.dialTo(ctx, address)
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}}
	}, nil
}

func kafkaDescribeQuorum(ctx context.Context, client *kafkaclient.Client) (*kmsg.DescribeQuorumResponse, error) {
	reply := new(kmsg.DescribeQuorumResponse)
	err := client.Ask(ctx, &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{Partition: 0}},
	}}}, reply)
	if err == nil && reply.ErrorCode == kafkaClusterDenied {
		return nil, unreadable("access denied; allow Describe on the cluster", nil)
	}
	return reply, err
}

// kafkaLog gives the leader's account of the metadata log, or nil if the reply is not a leader's.
func kafkaLog(reply *kmsg.DescribeQuorumResponse) *kmsg.DescribeQuorumResponseTopicPartition {
	if reply == nil || len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0 || reply.Topics[0].Partitions[0].ErrorCode != 0 {
		return nil
	}
	return &reply.Topics[0].Partitions[0]
}

type kafkaReplica = kmsg.DescribeQuorumResponseTopicPartitionReplicaState

// kafkaInTouch returns a test of whether the leader has heard from a replica lately.
func kafkaInTouch(log *kmsg.DescribeQuorumResponseTopicPartition) func(kafkaReplica) bool {
	// The leader gives the time by its own clock as its last fetch.
	var now int64
	for _, voter := range log.CurrentVoters {
		now = max(now, voter.LastFetchTimestamp)
	}
	return func(r kafkaReplica) bool {
		return r.ReplicaID == log.LeaderID || now-r.LastFetchTimestamp <= kafkaFetchAge
	}
}

func kafkaHasQuorum(log *kmsg.DescribeQuorumResponseTopicPartition) bool {
	return log != nil && 2*countWhere(log.CurrentVoters, kafkaInTouch(log)) > uint64(len(log.CurrentVoters))
}

func kafkaVoters(reply *kmsg.DescribeQuorumResponse, listener string) map[int32]string {
	voters := map[int32]string{}
	for _, node := range reply.Nodes {
		for _, offered := range node.Listeners {
			if strings.EqualFold(offered.Name, listener) {
				voters[node.NodeID] = kafkaAddress(offered.Host, int(offered.Port))
			}
		}
	}
	return voters
}

// kafkaStaticVoters reads a list such as 1@a:9093,2@b:9093.
func kafkaStaticVoters(node *kafkaNode) map[int32]string {
	voters := map[int32]string{}
	for _, voter := range splitList(node.config["controller.quorum.voters"]) {
		number, address, _ := strings.Cut(voter, "@")
		if id, err := strconv.ParseInt(number, 10, 32); err == nil {
			voters[int32(id)] = address
		}
	}
	return voters
}

func (q kafkaQuorum) state(node *kafkaNode, sheet *sheet) {
	raft := sheet.group(mainGroup)
	if !node.broker {
		kafkaIntroduce(node, q.addresses, sheet)
	}
	if log := kafkaLog(q.leader); log != nil {
		kafkaStateLog(node, log, raft)
		return
	}
	if q.doubt != nil {
		sheet.partialErr = q.doubt
		raft.word(facts.GroupServing, facts.Unknown)
		raft.word(facts.Role, facts.Unknown)
		return
	}
	raft.word(facts.GroupServing, facts.Refused)
	raft.word(facts.LeaderName, facts.None)
	raft.word(facts.Role, facts.Candidate)
	if len(q.addresses) == 0 {
		return
	}
	raft.count(facts.Voters, uint64(len(q.addresses)))
	if q.addresses[node.id] == "" {
		raft.word(facts.Role, facts.Learner)
	} else if q.answering > 0 {
		raft.count(facts.VotersUp, q.answering)
	}
}

func kafkaStateLog(node *kafkaNode, log *kmsg.DescribeQuorumResponseTopicPartition, raft groupSheet) {
	inTouch, isLocal := kafkaInTouch(log), func(r kafkaReplica) bool { return r.ReplicaID == node.id }
	raft.count(facts.Voters, uint64(len(log.CurrentVoters)))
	raft.word(facts.GroupServing, facts.Refused)
	if kafkaHasQuorum(log) {
		raft.word(facts.GroupServing, facts.Served)
	}
	votes := slices.ContainsFunc(log.CurrentVoters, isLocal)
	replicas := slices.Concat(log.CurrentVoters, log.Observers)
	at := slices.IndexFunc(replicas, isLocal)
	follows := at >= 0 && inTouch(replicas[at])
	switch {
	case log.LeaderID == node.id:
		raft.word(facts.Role, facts.Leader)
	case !votes:
		raft.word(facts.Role, facts.Learner)
	case follows:
		raft.word(facts.Role, facts.Follower)
	default:
		raft.word(facts.Role, facts.Candidate)
	}
	if !follows {
		raft.word(facts.LeaderName, facts.None)
		return
	}
	raft.word(facts.LeaderName, "node "+strconv.Itoa(int(log.LeaderID)))
	raft.count(facts.VotersUp, countWhere(log.CurrentVoters, inTouch))
	raft.count(facts.Term, uint64(log.LeaderEpoch))
	if committed := min(log.HighWatermark, replicas[at].LogEndOffset); committed >= 0 {
		raft.count(facts.CommitIndex, uint64(committed))
	}
}
