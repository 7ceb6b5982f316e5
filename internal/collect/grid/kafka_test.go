package grid_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ganglion/ganglion/internal/collect/grid"
)

// kafkaCluster is nodes 1 to 3, each a broker and a controller, which answer as Kafka 4.2 does in the lab.
type kafkaCluster struct {
	sync.Mutex
	t                    *testing.T
	brokers, controllers [4]*port // by number

	roles          string
	unfenced       []int32
	leader         int32
	lagging        []int32 // voters that have stopped fetching
	partitions     []kmsg.MetadataResponseTopicPartition
	adding         []int32 // to partition 0
	committed, end int64   // of partition 0
	denied         kmsg.Key
	password       string // for PLAIN, on the brokers' listeners
	controlledBy   string // the controller listener's protocol
}

func partition(leader int32, replicas, inSync []int32) kmsg.MetadataResponseTopicPartition {
	return kmsg.MetadataResponseTopicPartition{Leader: leader, Replicas: replicas, ISR: inSync}
}

func ids(numbers ...int32) []int32 { return numbers }

func newKafkaCluster(t *testing.T) *kafkaCluster {
	c := &kafkaCluster{t: t, roles: "broker,controller", unfenced: ids(1, 2, 3), leader: 2, denied: -1, controlledBy: "PLAINTEXT"}
	c.partitions = append(c.partitions, partition(1, ids(1, 2, 3), ids(1, 2, 3)), partition(2, ids(1, 2, 3), ids(1, 2, 3)))
	for _, id := range c.unfenced {
		c.brokers[id] = newPort(t, func(conn net.Conn) { c.serve(conn, id, true) })
		c.controllers[id] = newPort(t, func(conn net.Conn) { c.serve(conn, id, false) })
	}
	return c
}

func (c *kafkaCluster) change(change func()) {
	c.Lock()
	defer c.Unlock()
	change()
}

func (c *kafkaCluster) watch(params ...string) *grid.Poller {
	return module(c.t, "kafka", append(params, "url", c.brokers[1].address)...)
}

func (c *kafkaCluster) kill(id int32) {
	c.brokers[id].down()
	c.controllers[id].down()
}

func (c *kafkaCluster) serve(conn net.Conn, id int32, broker bool) {
	for loggedIn := false; ; {
		var size uint32
		if binary.Read(conn, binary.BigEndian, &size) != nil || size > 1<<20 {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(conn, frame); err != nil {
			return
		}
		request := kmsg.RequestForKey(int16(binary.BigEndian.Uint16(frame)))
		request.SetVersion(int16(binary.BigEndian.Uint16(frame[2:])))
		header, body := slices.Clone(frame[4:8]), frame[10+binary.BigEndian.Uint16(frame[8:]):]
		if request.IsFlexible() {
			header, body = append(header, 0), body[1:]
		}
		if err := request.ReadFrom(body); err != nil {
			c.t.Error(err)
		}
		c.Lock()
		response := c.answer(request, id, broker, &loggedIn)
		c.Unlock()
		if response == nil {
			return
		}
		response.SetVersion(request.GetVersion())
		reply := response.AppendTo(header)
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
	}
}

func (c *kafkaCluster) answer(request kmsg.Request, id int32, broker bool, loggedIn *bool) kmsg.Response {
	switch request := request.(type) {
	case *kmsg.ApiVersionsRequest:
		var reply kmsg.ApiVersionsResponse
		for key, version := range map[kmsg.Key]int16{
			kmsg.ApiVersions: 4, kmsg.Metadata: 13, kmsg.DescribeConfigs: 4, kmsg.DescribeQuorum: 2,
			kmsg.ListPartitionReassignments: 0, kmsg.ListOffsets: 10, kmsg.SASLHandshake: 1, kmsg.SASLAuthenticate: 2,
		} {
			if broker || key != kmsg.Metadata {
				reply.ApiKeys = append(reply.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: version})
			}
		}
		return &reply
	case *kmsg.SASLHandshakeRequest:
		return &kmsg.SASLHandshakeResponse{
			ErrorCode: cmp.Or(codeIf(c.password == "", 34), codeIf(request.Mechanism != "PLAIN", 33)), SupportedMechanisms: []string{"GSSAPI", "PLAIN"},
		}
	case *kmsg.SASLAuthenticateRequest:
		*loggedIn = string(request.SASLAuthBytes) == "\x00ganglion\x00"+c.password
		return &kmsg.SASLAuthenticateResponse{ErrorCode: codeIf(!*loggedIn, 58), ErrorMessage: new(string(request.SASLAuthBytes))}
	}
	if broker && c.password != "" && !*loggedIn {
		return nil
	}
	switch request := request.(type) {
	case *kmsg.MetadataRequest:
		return c.metadata(request)
	case *kmsg.DescribeConfigsRequest:
		return c.configs(request.Resources[0], id)
	case *kmsg.DescribeQuorumRequest:
		return c.quorum(c.leader > 0 && (broker || id == c.leader))
	case *kmsg.ListOffsetsRequest:
		return &kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopic{{Topic: "orders", Partitions: []kmsg.ListOffsetsResponseTopicPartition{
			{Offset: map[int32]int64{-1: c.committed, -2: c.end}[request.ReplicaID]},
		}}}}
	case *kmsg.ListPartitionReassignmentsRequest:
		return &kmsg.ListPartitionReassignmentsResponse{Topics: []kmsg.ListPartitionReassignmentsResponseTopic{
			{Topic: "orders", Partitions: []kmsg.ListPartitionReassignmentsResponseTopicPartition{{AddingReplicas: c.adding}}},
		}}
	}
	c.t.Errorf("a monitor has no business sending %T", request)
	return nil
}

func codeIf(failed bool, code int16) int16 {
	if failed {
		return code
	}
	return 0
}

func (c *kafkaCluster) metadata(request *kmsg.MetadataRequest) kmsg.Response {
	if request.AllowAutoTopicCreation {
		c.t.Error("a request could create a topic")
	}
	reply := &kmsg.MetadataResponse{ClusterID: new("cluster")}
	for _, id := range c.unfenced {
		address := netip.MustParseAddrPort(c.brokers[id].address)
		reply.Brokers = append(reply.Brokers, kmsg.MetadataResponseBroker{NodeID: id, Host: address.Addr().String(), Port: int32(address.Port())})
	}
	if request.Topics == nil {
		reply.Topics = []kmsg.MetadataResponseTopic{{Topic: new("orders"), Partitions: slices.Clone(c.partitions)}}
		for i := range c.partitions {
			reply.Topics[0].Partitions[i].Partition = int32(i)
		}
	}
	for _, topic := range request.Topics {
		reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{Topic: topic.Topic, ErrorCode: cmp.Or(codeIf(c.denied == kmsg.Metadata, 29), 17)})
	}
	return reply
}

func (c *kafkaCluster) configs(asked kmsg.DescribeConfigsRequestResource, id int32) kmsg.Response {
	described := kmsg.DescribeConfigsResponseResource{ResourceName: asked.ResourceName}
	settings := map[string]string{
		"min.insync.replicas": "2", "process.roles": c.roles, "controller.listener.names": "CONTROLLER",
		"listener.security.protocol.map": "CONTROLLER:" + c.controlledBy, "sasl.mechanism.controller.protocol": "GSSAPI",
		"controller.quorum.voters": members(ids(1, 2, 3), func(id int32) string { return fmt.Sprint(id, "@", c.controllers[id].address) }),
	}
	switch {
	case asked.ResourceType == kmsg.ConfigResourceTypeTopic && c.denied == kmsg.DescribeConfigs:
		described.ErrorCode = 29
	case asked.ResourceType == kmsg.ConfigResourceTypeBroker && asked.ResourceName != fmt.Sprint(id):
		described.ErrorCode = 42
		described.ErrorMessage = new(fmt.Sprintf("Unexpected broker id, expected %d or empty string, but received %s", id, asked.ResourceName))
	default:
		for _, name := range asked.ConfigNames {
			described.Configs = append(described.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: new(settings[name])})
		}
	}
	return &kmsg.DescribeConfigsResponse{Resources: []kmsg.DescribeConfigsResponseResource{described}}
}

func (c *kafkaCluster) quorum(leads bool) kmsg.Response {
	log := kmsg.DescribeQuorumResponseTopicPartition{ErrorCode: codeIf(!leads, 6), LeaderID: c.leader, LeaderEpoch: 7, HighWatermark: 900}
	for _, id := range ids(1, 2, 3) {
		voter := kmsg.DescribeQuorumResponseTopicPartitionReplicaState{ReplicaID: id, LogEndOffset: 901, LastFetchTimestamp: 60_000}
		if slices.Contains(c.lagging, id) {
			voter.LastFetchTimestamp = 57_000
		}
		log.CurrentVoters = append(log.CurrentVoters, voter)
	}
	return &kmsg.DescribeQuorumResponse{Topics: []kmsg.DescribeQuorumResponseTopic{{Partitions: []kmsg.DescribeQuorumResponseTopicPartition{log}}}}
}

func TestKafkaThroughTheLossOfTwoNodes(t *testing.T) {
	c := newKafkaCluster(t)
	poller := c.watch()
	expectFacts(t, "healthy", poller, "kafka", "serving", "served", "system", "cluster", "members", "3", "partitions_total", "2", "partitions_owned", "1",
		"partitions_safe", "1", "raft.main.role", "follower", "raft.main.leader", "node 2", "raft.main.term", "7", "raft.main.commit_index", "900",
		"raft.main.voters_up", "3", "raft.main.serving", "served", "error", "none")

	c.kill(3)
	c.change(func() { c.lagging = ids(3) })
	expectFacts(t, "dead but not yet fenced", poller, "kafka", "serving", "partial", "raft.main.serving", "served", "raft.main.voters_up", "2")

	c.change(func() {
		c.unfenced = ids(1, 2)
		c.partitions[0].ISR, c.partitions[1].ISR = ids(1, 2), ids(1, 2)
	})
	expectFacts(t, "fenced", poller, "kafka", "serving", "served", "members", "2", "partitions_under_replicated", "2", "partitions_under_minimum", "0")

	c.kill(2)
	expectFacts(t, "alone, with stale metadata", poller, "kafka", "state", "up", "serving", "refused", "members", "", "partitions_total", "",
		"raft.main.serving", "refused", "raft.main.role", "candidate", "raft.main.voters", "3", "raft.main.voters_up", "1")
}

func TestKafkaPartitions(t *testing.T) {
	for name, want := range map[string]struct {
		partition                       kmsg.MetadataResponseTopicPartition
		adding                          []int32
		offline, starved, short, moving string
	}{
		"offline":             {partition(-1, ids(3), nil), nil, "1", "0", "0", "0"},
		"under its minimum":   {partition(1, ids(1, 2, 3), ids(1)), nil, "0", "1", "1", "0"},
		"one replica in all":  {partition(1, ids(1), ids(1)), nil, "0", "0", "0", "0"},
		"a follower lags":     {partition(1, ids(1, 2, 3), ids(1, 2)), nil, "0", "0", "1", "0"},
		"a move":              {partition(1, ids(1, 2, 3), ids(1, 2)), ids(3), "0", "0", "0", "1"},
		"a move, and one lag": {partition(1, ids(1, 2, 3, 4), ids(1, 2)), ids(3), "0", "0", "1", "0"},
	} {
		c := newKafkaCluster(t)
		c.change(func() { c.partitions[0], c.adding = want.partition, want.adding })
		expectFacts(t, name, c.watch(), "kafka", "partitions_unavailable", want.offline, "partitions_under_minimum", want.starved,
			"partitions_under_replicated", want.short, "partitions_migrating", want.moving)
	}
}

func TestKafkaReplicaThatStopsCopying(t *testing.T) {
	c := newKafkaCluster(t)
	poller := c.watch()
	for second, step := range []struct {
		committed, end int64
		want           string
	}{{5, 5, "served"}, {5, 9, "served"}, {7, 12, "served"}, {7, 15, "partial"}, {7, 15, "partial"}, {15, 15, "served"}, {15, 15, "served"}} {
		c.change(func() { c.committed, c.end = step.committed, step.end })
		if got := poll(t, poller)["grid.kafka.serving"]; got != step.want {
			t.Errorf("second %d: %s, want %s", second, got, step.want)
		}
	}
}

func TestKafkaNodeVotesBeforeItsBrokerListens(t *testing.T) {
	c := newKafkaCluster(t)
	poller := c.watch()
	poll(t, poller)
	c.brokers[1].down()
	expectFacts(t, "restarting", poller, "kafka", "state", "up", "serving", "refused", "members", "", "raft.main.role", "follower", "raft.main.serving", "served")
	c.controllers[1].down()
	expectFacts(t, "dead", poller, "kafka", "state", "down", "raft.main.role", "unknown")
}

func TestKafkaBrokerThatNoWriteWaitsForStallsNothing(t *testing.T) {
	c := newKafkaCluster(t)
	c.change(func() { c.partitions = append(c.partitions[:0], partition(1, ids(1, 2), ids(1, 2))) })
	poller := c.watch()
	poll(t, poller)
	c.kill(3)
	expectFacts(t, "an empty broker", poller, "kafka", "serving", "served")
}

func TestKafkaBrokerThatNeverAnsweredIsNoEvidence(t *testing.T) {
	c := newKafkaCluster(t)
	c.brokers[3].down()
	expectFacts(t, "a firewall", c.watch(), "kafka", "serving", "unknown", "error", "cannot ask broker 3 at "+c.brokers[3].address+": cannot connect")
}

func TestKafkaQuorum(t *testing.T) {
	c := newKafkaCluster(t)
	poller := c.watch()
	c.change(func() { c.leader, c.lagging = 1, ids(2, 3) })
	expectFacts(t, "a leader that nobody follows", poller, "kafka", "raft.main.role", "leader", "raft.main.serving", "refused", "serving", "served")
	c.change(func() { c.leader, c.lagging = 2, ids(1) })
	expectFacts(t, "a voter out of touch", poller, "kafka", "raft.main.role", "candidate", "raft.main.serving", "served")
	c.change(func() { c.leader, c.lagging = 0, nil })
	expectFacts(t, "an election", poller, "kafka", "raft.main.leader", "none", "raft.main.serving", "refused", "serving", "served")

	c.change(func() { c.leader, c.controlledBy = 2, "SASL_SSL" })
	expectFacts(t, "through the broker", c.watch(), "kafka", "raft.main.role", "follower", "raft.main.serving", "served", "error", "none")

	controller := func() *grid.Poller { return module(t, "kafka", "url", c.controllers[2].address) }
	expectFacts(t, "the wrong listener", controller(), "kafka", "state", "unknown")
	c.change(func() { c.roles = "controller" })
	expectFacts(t, "a controller", controller(), "kafka", "duty", "arbiter", "raft.main.role", "leader", "serving", "", "members", "")
	c.change(func() { c.roles = "broker" })
	expectFacts(t, "a broker", c.watch(), "kafka", "raft.main.role", "", "serving", "served")
}

func TestKafkaSaysWhatItLacks(t *testing.T) {
	login := func(mechanism, password string) []string {
		return []string{"username", "ganglion", "password", password, "sasl_mechanism", mechanism}
	}
	for want, given := range map[string]struct {
		password string
		denied   kmsg.Key
		params   []string
	}{
		"none":                        {"hunter2", -1, login("plain", "hunter2")},
		"set sasl_mechanism to PLAIN": {"hunter2", -1, login("", "hunter2")},
		"the login is refused; check the credentials":                {"other", -1, login("PLAIN", "hunter2")},
		"the listener wants a login; set username and password_file": {"hunter2", -1, nil},
		"the listener takes no login; leave out the credentials":     {"", -1, login("PLAIN", "hunter2")},
		"access denied; allow Describe on every topic":               {"", kmsg.Metadata, nil},
		"access denied; allow DescribeConfigs on every topic":        {"", kmsg.DescribeConfigs, nil},
	} {
		c := newKafkaCluster(t)
		c.change(func() { c.password, c.denied = given.password, given.denied })
		got := poll(t, c.watch(given.params...))
		if got["grid.kafka.error"] != want || (got["grid.kafka.state"] == "unknown") == (want == "none") || strings.Contains(fmt.Sprint(got), "hunter2") {
			t.Errorf("want %q, got %v", want, got)
		}
	}
}

func TestKafkaParamsThatCannotWork(t *testing.T) {
	for _, params := range [][]string{
		{"sasl_mechanism", "PLAIN"},
		{"sasl_mechanism", "GSSAPI", "username", "a"},
		{"sasl_mechanism", "OAUTHBEARER", "username", "a"},
		{"token", "t", "username", "a"},
	} {
		if _, err := grid.New(settings("kafka", params...)); err == nil {
			t.Errorf("%v is accepted", params)
		}
	}
}
