package grid

import (
	"cmp"
	"context"

	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// kafkaBrokersAsked bounds the questions that a broker gets from others' agents each second.
const kafkaBrokersAsked = 8

// askBrokers tells whether writes can succeed. They wait for every in-sync replica,
// so one silent broker that the cluster still counts on stalls all of its partitions.
func (r *kafka) askBrokers(ctx context.Context, node *kafkaNode, cluster *kmsg.MetadataResponse, waiting bool, sheet *sheet) error {
	listed := kafkaBrokers(cluster)
	partitions := r.partitions.Load()
	if partitions == nil || !maps.Equal(listed, partitions.brokers) || partitions.troubled() && partitions.due() {
		sheet.wantRead()
	}
	asked := successors(slices.Collect(maps.Keys(listed)), node.id, kafkaBrokersAsked)
	addresses := make([]string, len(asked))
	for i, id := range asked {
		addresses[i] = listed[id]
	}
	r.brokers.keepOnly(addresses)
	answers := r.brokers.askAll(ctx, addresses, r.peerClient)

	var stalled, doubt error
	if waiting {
		stalled = partlyServing("writes are waiting for a replica that has stopped copying")
	}
	var silent, disowning int
	for i, answer := range answers {
		state, cause := facts.Up, ""
		if answer.err != nil {
			state, cause = diagnose(answer.err)
		}
		needed := partitions == nil || partitions.inSync[asked[i]]
		switch {
		case state == facts.Up && kafkaBrokers(answer.reply)[node.id] == "":
			disowning++
		case state == facts.Up:
		case state == facts.Down && r.brokers.byAddress[addresses[i]].answered:
			if silent++; needed {
				stalled = partlyServing(fmt.Sprintf("broker %d holds in-sync replicas, and does not answer", asked[i]))
			}
		case needed:
			// A firewall may let only clients reach this listener.
			doubt = unreadable(fmt.Sprintf("cannot ask broker %d at %s: %s", asked[i], addresses[i], cause), nil)
		}
	}
	fenced := listed[node.id] == "" || 2*disowning > len(asked)
	outnumbered := 2*silent > len(asked)
	if cutOff := fenced || outnumbered; r.cutOff.Swap(cutOff) != cutOff {
		sheet.wantRead()
	}
	switch {
	case fenced:
		return notServing("the controller has fenced it")
	case outnumbered && stalled != nil:
		return notServing("most of the other brokers do not answer")
	}
	return cmp.Or(stalled, doubt)
}

// kafkaListBrokers asks for the metadata of no topic.
func kafkaListBrokers(ctx context.Context, client *kafkaclient.Client) (*kmsg.MetadataResponse, error) {
	return kafkaMetadata(ctx, client, []kmsg.MetadataRequestTopic{})
}

// kafkaBrokers gives the addresses of the brokers that are not fenced, by number.
func kafkaBrokers(cluster *kmsg.MetadataResponse) map[int32]string {
	brokers := make(map[int32]string, len(cluster.Brokers))
	for _, broker := range cluster.Brokers {
		brokers[broker.NodeID] = kafkaAddress(broker.Host, int(broker.Port))
	}
	return brokers
}
