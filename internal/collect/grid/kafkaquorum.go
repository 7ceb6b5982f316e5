package grid

import (
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// kafkaFetchAge is how many milliseconds ago a voter that is in touch has last
// fetched from the leader, at most. An idle one fetches every 500.
const kafkaFetchAge = 2000

// kafkaQuorum is what came of asking the controllers. Only the leader describes the quorum.
type kafkaQuorum struct {
	leader    *kmsg.DescribeQuorumResponse // nil if none answered
	addresses map[int32]string             // of the voters, as far as known
	answering uint64                       // controllers that answered, leader or not
	doubt     error                        // why a leader might have been missed
}

// askQuorum asks every controller. Asking through the broker is the second choice,
// since a broker waits 30 s for a leader that has gone silent before it tries the new one.
func (r *kafka) askQuorum(ctx context.Context, node *kafkaNode) (q kafkaQuorum) {
	listener := ""
	if names := splitList(node.config["controller.listener.names"]); len(names) > 0 {
		listener = names[0]
	}
	addresses := r.controllerAddresses(node)
	connect, doubt := r.controllerClient(node, listener)
	replies, errs := make([]kmsg.DescribeQuorumResponse, len(addresses)), []error{doubt}
	if doubt == nil {
		errs = r.controllers.askAll(addresses, connect, func(i int, client *kafkaclient.Client) error {
			return kafkaDescribeQuorum(ctx, client, &replies[i])
		})
	}
	for i, err := range errs {
		if err == nil {
			q.answering++
			q.consider(&replies[i])
		} else if state, cause := diagnose(err); state != facts.Down {
			q.doubt = blind("cannot ask the controllers: "+cause, nil)
		}
	}
	if q.leader == nil && q.doubt != nil {
		var forwarded kmsg.DescribeQuorumResponse
		switch err := kafkaDescribeQuorum(ctx, r.asker, &forwarded); {
		case err == nil:
			q.consider(&forwarded)
			r.forwards = true
		case !timedOut(err):
			q.doubt = kafkaFailure(err)
		case r.forwards: // it used to be answered
			q.doubt = nil
		}
		q.answering = 0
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
func (r *kafka) controllerClient(node *kafkaNode, listener string) (func(string) kafkaclient.Client, error) {
	if !node.broker {
		return r.brokerClient, nil
	}
	protocol := kafkaProtocol(node.config["listener.security.protocol.map"], listener)
	secure := strings.HasSuffix(protocol, "SSL")
	var login sasl.Mechanism
	if strings.HasPrefix(protocol, "SASL") {
		// A secret that url sends under TLS must not go anywhere else without it.
		if login = r.mechanism(node.config["sasl.mechanism.controller.protocol"]); login == nil || r.secure() && !secure {
			return nil, blind("the credentials do not suit their listener", nil)
		}
	}
	if secure && !r.secure() {
		return nil, blind("their listener speaks TLS, and url does not", nil)
	}
	return func(address string) kafkaclient.Client {
		return kafkaclient.Client{Login: login, Dial: func(ctx context.Context) (net.Conn, error) {
			if secure {
				return r.dialTo(ctx, address)
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}}
	}, nil
}

func kafkaDescribeQuorum(ctx context.Context, client *kafkaclient.Client, reply *kmsg.DescribeQuorumResponse) error {
	err := client.Ask(ctx, &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{Partition: 0}},
	}}}, reply)
	if err == nil && reply.ErrorCode == kafkaClusterDenied {
		return blind("access denied; allow Describe on the cluster", nil)
	}
	return err
}

// kafkaLog gives the leader's account of the metadata log, or nil if the reply is not a leader's.
func kafkaLog(reply *kmsg.DescribeQuorumResponse) *kmsg.DescribeQuorumResponseTopicPartition {
	if reply == nil || len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0 || reply.Topics[0].Partitions[0].ErrorCode != 0 {
		return nil
	}
	return &reply.Topics[0].Partitions[0]
}

// consider keeps the reply of the latest leader. A deposed one goes on answering for some seconds.
func (q *kafkaQuorum) consider(reply *kmsg.DescribeQuorumResponse) {
	if log := kafkaLog(reply); log != nil && (q.leader == nil || log.LeaderEpoch > kafkaLog(q.leader).LeaderEpoch) {
		q.leader = reply
	}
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
		sheet.lapse = q.doubt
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
	type replica = kmsg.DescribeQuorumResponseTopicPartitionReplicaState
	// The leader gives the time by its own clock as its last fetch.
	var now int64
	for _, voter := range log.CurrentVoters {
		now = max(now, voter.LastFetchTimestamp)
	}
	inTouch := func(r replica) bool { return r.ReplicaID == log.LeaderID || now-r.LastFetchTimestamp <= kafkaFetchAge }
	isLocal := func(r replica) bool { return r.ReplicaID == node.id }
	voters, up := uint64(len(log.CurrentVoters)), tally(log.CurrentVoters, inTouch)
	raft.count(facts.Voters, voters)
	raft.word(facts.GroupServing, facts.Refused)
	if 2*up > voters {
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
	raft.count(facts.VotersUp, up)
	raft.count(facts.Term, uint64(log.LeaderEpoch))
	if committed := min(log.HighWatermark, replicas[at].LogEndOffset); committed >= 0 {
		raft.count(facts.CommitIndex, uint64(committed))
	}
}
