package grid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// Kafka's error codes.
const (
	kafkaTopicDenied   = 29
	kafkaClusterDenied = 31
	kafkaInvalid       = 42
)

func kafkaSystem() system {
	return system{
		name: "kafka", url: "tcp://127.0.0.1:9092", params: slices.Concat(loginParams(), tokenParams(), []string{"sasl_mechanism"}),
		open: openKafka, discover: discoverKafka,
	}
}

// kafka reads a broker, a KRaft controller, or a process that is both.
//
// A broker's metadata names a dead broker as leader until the controller has
// fenced it, some 9 s later, and for good if there is no controller. So the
// probe asks the other brokers and the controllers themselves.
type kafka struct {
	*endpoint
	login sasl.Mechanism

	node       atomic.Pointer[kafkaNode]       // nil until known, and again after a failure
	partitions atomic.Pointer[kafkaPartitions] // as last read
	voter      atomic.Pointer[kafkaVoter]      // what it was when it last was both a broker and a voter
	cutOff     atomic.Bool                     // the broker's metadata may be out of date

	// The probe's own.
	asker       *kafkaclient.Client
	brokers     kafkaPeers[*kmsg.MetadataResponse]
	controllers kafkaPeers[*kmsg.DescribeQuorumResponse]
	relay       kafkaPeers[*kmsg.DescribeQuorumResponse] // the local broker, where the controllers cannot be asked
	leader      string                                   // its address, if it answered the last probe
	voters      map[int32]string                         // as the leader last listed them
	commits     kafkaCommits
	rejected    struct { // by every controller
		at  time.Time
		why error
	}
	// The connections of read. A forwarded request can hang, and holds up its connection.
	reader, forwarder *kafkaclient.Client
}

// kafkaNode is what the local process is, by its own configuration.
type kafkaNode struct {
	id                 int32
	broker, controller bool // broker is set if url is a broker's listener
	config             map[string]string
}

func openKafka(e *endpoint, given params) (reader, error) {
	r := &kafka{endpoint: e}
	r.brokers.ask, r.controllers.ask, r.relay.ask = kafkaListBrokers, kafkaDescribeQuorum, kafkaDescribeQuorum
	name, hasToken := strings.ToUpper(given["sasl_mechanism"]), e.token.Given()
	switch {
	case e.username != "" && hasToken:
		return nil, errors.New("give param username or a token, not both")
	case hasToken:
		name = cmp.Or(name, kafkaclient.OAuthBearer)
	case e.username != "":
		name = cmp.Or(name, kafkaclient.Scram512)
	}
	if r.login = r.mechanism(name); name != "" && r.login == nil {
		return nil, fmt.Errorf("param sasl_mechanism is %q; give SCRAM-SHA-512, SCRAM-SHA-256 or PLAIN with a username, or OAUTHBEARER with a token", name)
	}
	local := func() *kafkaclient.Client { return &kafkaclient.Client{Dial: e.dial, Login: r.login} }
	r.asker, r.reader, r.forwarder = local(), local(), local()
	return r, nil
}

// mechanism returns nil for an unknown name, or one that the credentials do not suit.
func (r *kafka) mechanism(name string) sasl.Mechanism {
	switch {
	case name == kafkaclient.OAuthBearer && r.token.Given():
		return kafkaclient.Mechanism(name, "", r.token.Reveal)
	case name != kafkaclient.OAuthBearer && r.username != "":
		return kafkaclient.Mechanism(name, r.username, r.password.Reveal)
	}
	return nil
}

func (r *kafka) close() {
	r.asker.Close()
	r.reader.Close()
	r.forwarder.Close()
	r.brokers.keepOnly(nil)
	r.controllers.keepOnly(nil)
	r.relay.keepOnly(nil)
}

func (r *kafka) probe(ctx context.Context, sheet *sheet) error {
	node, err := r.identify(ctx, r.asker)
	var cluster *kmsg.MetadataResponse
	if err == nil && node.broker {
		cluster, err = kafkaListBrokers(ctx, r.asker)
	} else if err == nil {
		err = kafkaAlive(ctx, r.asker)
	}
	var waiting bool
	if partitions := r.partitions.Load(); err == nil && partitions != nil {
		waiting, err = r.commits.stalled(ctx, r.asker, partitions.replicated)
	}
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	if voter := r.votesAlone(ctx, err); voter != nil {
		r.askQuorum(ctx, voter).state(voter, sheet)
		return notServing("its controller runs, but its broker does not")
	}
	if err != nil {
		sheet.groupsUnknown = true
		return kafkaFailure(err)
	}
	var asking sync.WaitGroup
	var quorum kafkaQuorum
	if node.controller {
		asking.Go(func() { quorum = r.askQuorum(ctx, node) })
	}
	serving := errNoAnswerHere
	if node.broker {
		serving = r.askBrokers(ctx, node, cluster, waiting, sheet)
	}
	asking.Wait()
	if node.controller {
		quorum.state(node, sheet)
	}
	if address := quorum.addresses[node.id]; node.broker && address != "" {
		r.voter.Store(&kafkaVoter{node, address})
	}
	return serving
}

func (r *kafka) read(ctx context.Context, sheet *sheet) error {
	node, err := r.identify(ctx, r.reader)
	if err == nil && node.broker {
		err = r.readPartitions(ctx, node, sheet)
	} else if err == nil {
		sheet.word(facts.Duty, facts.Arbiter)
		err = kafkaAlive(ctx, r.reader)
	}
	if err != nil {
		r.node.Store(nil)
		r.partitions.Store(nil)
	}
	if r.votesAlone(ctx, err) != nil {
		return nil
	}
	return kafkaFailure(err)
}

// identify learns the local node's number and roles. No request asks for the
// number, but a node names it in refusing to describe any other.
func (r *kafka) identify(ctx context.Context, client *kafkaclient.Client) (*kafkaNode, error) {
	if node := r.node.Load(); node != nil {
		return node, nil
	}
	refusal, err := kafkaNodeConfig(ctx, client, "-1")
	if err != nil {
		return nil, err
	}
	named := regexp.MustCompile(`expected (\d{1,10}) `).FindStringSubmatch(kafkaText(refusal.ErrorMessage))
	if named == nil {
		return nil, unexpected("Apache Kafka's")
	}
	described, err := kafkaNodeConfig(ctx, client, named[1])
	if err != nil {
		return nil, err
	}
	id, err := strconv.ParseInt(named[1], 10, 32)
	if err != nil || described.ErrorCode != 0 {
		return nil, unexpected("Apache Kafka's")
	}
	node := &kafkaNode{id: int32(id), config: map[string]string{}}
	for _, entry := range described.Configs {
		node.config[entry.Name] = kafkaText(entry.Value)
	}
	node.controller = slices.Contains(splitList(node.config["process.roles"]), "controller")
	if node.broker, err = client.Offers(ctx, kmsg.Metadata); err != nil {
		return nil, err
	}
	if !node.broker && slices.Contains(splitList(node.config["process.roles"]), "broker") {
		return nil, unreadable("url is the controller listener of a node that is a broker too; give a broker listener", nil)
	}
	if node.broker {
		if err := kafkaSeesAllTopics(ctx, client); err != nil {
			return nil, err
		}
	}
	r.node.Store(node)
	return node, nil
}

func kafkaNodeConfig(ctx context.Context, client *kafkaclient.Client, id string) (described kmsg.DescribeConfigsResponseResource, err error) {
	var reply kmsg.DescribeConfigsResponse
	err = client.Ask(ctx, &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: id,
		ConfigNames: []string{
			"process.roles", "controller.quorum.voters", "controller.quorum.bootstrap.servers",
			"controller.listener.names", "listener.security.protocol.map", "sasl.mechanism.controller.protocol",
		},
	}}}, &reply)
	switch {
	case err != nil:
		return described, err
	case len(reply.Resources) != 1:
		return described, unexpected("Kafka's")
	case reply.Resources[0].ErrorCode == kafkaClusterDenied:
		return described, unreadable("access denied; allow DescribeConfigs on the cluster", nil)
	case reply.Resources[0].ErrorCode != 0 && reply.Resources[0].ErrorCode != kafkaInvalid:
		return described, unreadable(fmt.Sprintf("it gives error %d for its own settings, and may still be starting", reply.Resources[0].ErrorCode), nil)
	}
	return reply.Resources[0], nil
}

// kafkaSeesAllTopics guards against a healthy count of the few topics that we may see:
// Kafka leaves out the others without a word. No topic can be called "*".
func kafkaSeesAllTopics(ctx context.Context, client *kafkaclient.Client) error {
	reply, err := kafkaMetadata(ctx, client, []kmsg.MetadataRequestTopic{{Topic: new("*")}})
	if err != nil {
		return err
	}
	if len(reply.Topics) == 1 && reply.Topics[0].ErrorCode == kafkaTopicDenied {
		return unreadable("access denied; allow Describe on every topic", nil)
	}
	_, err = kafkaMinimums(ctx, client, []string{"*"})
	return err
}

// kafkaMetadata describes the brokers and the given topics, or all topics for nil. It never creates one.
func kafkaMetadata(ctx context.Context, client *kafkaclient.Client, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	reply := new(kmsg.MetadataResponse)
	return reply, client.Ask(ctx, &kmsg.MetadataRequest{Topics: topics, AllowAutoTopicCreation: false}, reply)
}

func kafkaAlive(ctx context.Context, client *kafkaclient.Client) error {
	return client.Ask(ctx, new(kmsg.ApiVersionsRequest), new(kmsg.ApiVersionsResponse))
}

// kafkaFailure marks an error that lies in our settings as such.
func kafkaFailure(err error) error {
	if problem, ok := errors.AsType[kafkaclient.Problem](err); ok && setupMistake(err) == "" {
		return unreadable(string(problem), nil)
	}
	return err
}

// kafkaIntroduce states the addresses of the local node and its peers.
func kafkaIntroduce(node *kafkaNode, addresses map[int32]string, sheet *sheet) {
	for id, address := range addresses {
		if id == node.id {
			sheet.self(address)
		} else {
			sheet.peer(address)
		}
	}
}

// kafkaProtocol gives a listener's security protocol. By default a protocol's name stands for itself, and a controller is in plain text.
func kafkaProtocol(protocolMap, listener string) string {
	for _, pair := range splitList(strings.ToUpper(protocolMap)) {
		if protocol, ok := strings.CutPrefix(pair, strings.ToUpper(listener)+":"); ok {
			return protocol
		}
	}
	if slices.Contains([]string{"SSL", "SASL_SSL", "SASL_PLAINTEXT"}, listener) {
		return listener
	}
	return "PLAINTEXT"
}

func kafkaAddress(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// kafkaText reads a string that may be null.
func kafkaText(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}
