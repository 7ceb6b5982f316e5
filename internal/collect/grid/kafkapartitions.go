package grid

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// kafkaPartitionPause spaces the readings of all partitions, so that their cost
// to the broker does not grow with the cluster. A change of brokers is read at once.
const kafkaPartitionPause = time.Millisecond

// kafkaPartitions sums up one reading of all the topics.
type kafkaPartitions struct {
	at         time.Time
	cluster    string
	brokers    map[int32]string
	inSync     map[int32]bool // the brokers that some write has to wait for
	moves      kafkaMoves
	replicated []kafkaPartitionID // led here, and with other replicas to wait for

	total, led, offline, underMinimum, underReplicated, moving uint64
	partialErr                                                 error
}

// kafkaMoves is the number of replicas being added to each partition that is being reassigned.
type kafkaMoves map[kafkaPartitionID]int

type kafkaPartitionID struct {
	topic  string
	number int32
}

func (p *kafkaPartitions) troubled() bool { return p.offline+p.underReplicated+p.moving > 0 }

func (p *kafkaPartitions) due() bool {
	return time.Since(p.at) >= time.Duration(p.total)*kafkaPartitionPause-time.Second
}

func (r *kafka) readPartitions(ctx context.Context, node *kafkaNode, sheet *sheet) error {
	p, err := r.currentPartitions(ctx, node)
	if err != nil {
		return err
	}
	r.partitions.Store(p)
	sheet.word(facts.System, p.cluster)
	kafkaIntroduce(node, p.brokers, sheet)
	if r.cutOff.Load() || p.brokers[node.id] == "" {
		sheet.safe(false) // its own replicas are out of sync, and its counts may be old
		return nil
	}
	sheet.count(facts.Members, uint64(len(p.brokers)))
	sheet.count(facts.Partitions, p.total)
	sheet.count(facts.Owned, p.led)
	sheet.count(facts.Unavailable, p.offline)
	sheet.count(facts.UnderReplicated, p.underReplicated)
	sheet.count(facts.Migrating, p.moving)
	sheet.safe(p.offline+p.underReplicated == 0)
	if sheet.partialErr = p.partialErr; p.partialErr == nil {
		sheet.count(facts.UnderMinimum, p.underMinimum)
	}
	return nil
}

// currentPartitions returns the last reading if that will still do.
func (r *kafka) currentPartitions(ctx context.Context, node *kafkaNode) (*kafkaPartitions, error) {
	last := r.partitions.Load()
	if last != nil && !last.due() {
		if cluster, err := kafkaListBrokers(ctx, r.reader); err != nil || maps.Equal(last.brokers, kafkaBrokers(cluster)) {
			return last, err
		}
	}
	return r.countPartitions(ctx, node, last)
}

func (r *kafka) countPartitions(ctx context.Context, node *kafkaNode, last *kafkaPartitions) (*kafkaPartitions, error) {
	cluster, err := kafkaMetadata(ctx, r.reader, nil)
	if err != nil {
		return nil, err
	}
	p := &kafkaPartitions{at: time.Now(), cluster: kafkaText(cluster.ClusterID), brokers: kafkaBrokers(cluster), inSync: map[int32]bool{}}
	short, catchingUp := p.shortTopics(cluster)
	var minimums map[string]int
	if len(short) > 0 {
		minimums, p.partialErr = kafkaMinimums(ctx, r.reader, short)
	}
	if catchingUp {
		p.moves = r.readMoves(ctx)
	}
	for _, topic := range cluster.Topics {
		for _, partition := range topic.Partitions {
			id := kafkaPartitionID{kafkaText(topic.Topic), partition.Partition}
			adding := p.moves[id]
			if last != nil { // the controller sees a move end before the broker does
				adding = max(adding, last.moves[id])
			}
			if partition.Leader == node.id && len(partition.ISR) > 1 {
				p.replicated = append(p.replicated, id)
			}
			p.add(node, partition, minimums[id.topic], adding)
		}
	}
	return p, nil
}

// shortTopics names the topics that have replicas out of sync, and reports whether any of those is on a live broker.
func (p *kafkaPartitions) shortTopics(cluster *kmsg.MetadataResponse) (short []string, catchingUp bool) {
	for _, topic := range cluster.Topics {
		lacks := false
		for _, partition := range topic.Partitions {
			for _, id := range partition.Replicas {
				if partition.Leader >= 0 && !slices.Contains(partition.ISR, id) {
					lacks, catchingUp = true, catchingUp || p.brokers[id] != ""
				}
			}
		}
		if lacks {
			short = append(short, kafkaText(topic.Topic))
		}
	}
	return short, catchingUp
}

func (p *kafkaPartitions) add(node *kafkaNode, partition kmsg.MetadataResponseTopicPartition, minimum, adding int) {
	p.total++
	if partition.Leader < 0 {
		p.offline++
		return
	}
	if partition.Leader == node.id {
		p.led++
	}
	for _, id := range partition.ISR {
		p.inSync[id] = true
	}
	inSync, replicas := len(partition.ISR), len(partition.Replicas)
	// Kafka caps a topic's minimum at its number of replicas.
	starved := inSync < min(minimum, replicas)
	if starved {
		p.underMinimum++
	}
	if starved || inSync < replicas-adding {
		p.underReplicated++
	} else if inSync < replicas {
		p.moving++
	}
}

// kafkaMinimums gives each topic's min.insync.replicas.
func kafkaMinimums(ctx context.Context, client *kafkaclient.Client, topics []string) (map[string]int, error) {
	var request kmsg.DescribeConfigsRequest
	for _, topic := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"min.insync.replicas"},
		})
	}
	var reply kmsg.DescribeConfigsResponse
	if err := client.Ask(ctx, &request, &reply); err != nil {
		return nil, kafkaFailure(err)
	}
	minimums := map[string]int{}
	for _, topic := range reply.Resources {
		if topic.ErrorCode == kafkaTopicDenied {
			return nil, unreadable("access denied; allow DescribeConfigs on every topic", nil)
		}
		for _, entry := range topic.Configs {
			minimums[topic.ResourceName], _ = strconv.Atoi(kafkaText(entry.Value))
		}
	}
	return minimums, nil
}

// readMoves asks the controller, through the broker. If it does not tell, a new replica counts as one that lags.
func (r *kafka) readMoves(ctx context.Context) kafkaMoves {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	var reply kmsg.ListPartitionReassignmentsResponse
	if r.forwarder.Ask(ctx, &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: int32(peerPatience.Milliseconds())}, &reply) != nil {
		return nil
	}
	moves := kafkaMoves{}
	for _, topic := range reply.Topics {
		for _, partition := range topic.Partitions {
			moves[kafkaPartitionID{topic.Topic, partition.Partition}] = len(partition.AddingReplicas)
		}
	}
	return moves
}
