package grid

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
)

// Of the partitions that a broker leads, this many are sampled each second. Busy ones
// stay in the sample, and the remaining places go to the others in turn.
const kafkaSampled, kafkaBusySampled = 64, 48

// Kafka tells a consumer where the committed records end, and a debugger where all of them do.
const kafkaConsumer, kafkaDebugger = -1, -2

// kafkaCommits watches clients' own writes being committed. That shows a replica
// that answers questions but has stopped copying, as with a stuck disk or connection.
type kafkaCommits struct {
	last map[kafkaPartitionID]kafkaMarks
	turn int
}

type kafkaMarks struct {
	committed, end int64
	busy           bool // or sampled only once
	stalled        bool
}

// stalled reports whether some partition has committed nothing since the last call, although records were waiting.
func (c *kafkaCommits) stalled(ctx context.Context, client *kafkaclient.Client, led []kafkaPartitionID) (stalled bool, err error) {
	last, sample := c.last, c.sample(led)
	if c.last = nil; len(sample) == 0 {
		return false, nil
	}
	committed, err := kafkaOffsets(ctx, client, kafkaConsumer, sample)
	if err != nil {
		return false, err
	}
	ends, err := kafkaOffsets(ctx, client, kafkaDebugger, sample)
	c.last = map[kafkaPartitionID]kafkaMarks{}
	for id, offset := range committed {
		before, known := last[id]
		stuck := known && offset == before.committed && offset < before.end
		c.last[id] = kafkaMarks{offset, ends[id], !known || ends[id] != before.committed, stuck}
		stalled = stalled || stuck
	}
	return stalled, err
}

func (c *kafkaCommits) sample(led []kafkaPartitionID) []kafkaPartitionID {
	chosen := map[kafkaPartitionID]bool{}
	for id, marks := range c.last {
		if marks.stalled || marks.busy && len(chosen) < kafkaBusySampled {
			chosen[id] = true
		}
	}
	for tried := 0; tried < len(led) && len(chosen) < kafkaSampled; tried++ {
		c.turn = (c.turn + 1) % len(led)
		chosen[led[c.turn]] = true
	}
	return slices.Collect(maps.Keys(chosen))
}

// kafkaOffsets leaves out the partitions that give an error, such as those that have moved.
func kafkaOffsets(ctx context.Context, client *kafkaclient.Client, asker int32, partitions []kafkaPartitionID) (map[kafkaPartitionID]int64, error) {
	const latest, anyEpoch = -1, -1
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, id := range partitions {
		byTopic[id.topic] = append(byTopic[id.topic], kmsg.ListOffsetsRequestTopicPartition{Partition: id.number, CurrentLeaderEpoch: anyEpoch, Timestamp: latest})
	}
	request := kmsg.ListOffsetsRequest{ReplicaID: asker}
	for topic, asked := range byTopic {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: asked})
	}
	var reply kmsg.ListOffsetsResponse
	err := client.Ask(ctx, &request, &reply)
	offsets := map[kafkaPartitionID]int64{}
	for _, topic := range reply.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode == 0 {
				offsets[kafkaPartitionID{topic.Topic, partition.Partition}] = partition.Offset
			}
		}
	}
	return offsets, err
}
