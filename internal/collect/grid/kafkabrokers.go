package grid

import (
	"cmp"
	"context"

	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
	"github.com/ganglion/ganglion/internal/model/facts"
)

// kafkaBrokersAsked bounds the questions that a broker gets from others' agents each second.
const kafkaBrokersAsked = 8

// kafkaPeers holds a connection to each of some other nodes, by address.
type kafkaPeers map[string]*kafkaPeer

type kafkaPeer struct {
	kafkaclient.Client
	answered bool // ever
}

func (peers *kafkaPeers) keepOnly(addresses []string) {
	maps.DeleteFunc(*peers, func(address string, peer *kafkaPeer) bool {
		drop := !slices.Contains(addresses, address)
		if drop {
			peer.Close()
		}
		return drop
	})
}

// askAll puts a question to all the addresses at once, and returns their errors in the same order.
func (peers *kafkaPeers) askAll(addresses []string, connect func(address string) kafkaclient.Client, ask func(int, *kafkaclient.Client) error) []error {
	peers.keepOnly(addresses)
	if *peers == nil {
		*peers = kafkaPeers{}
	}
	errs := make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		if slices.Index(addresses, address) < i {
			errs[i] = blind("two nodes advertise "+address, nil)
			continue
		}
		if (*peers)[address] == nil {
			(*peers)[address] = &kafkaPeer{Client: connect(address)}
		}
		peer := (*peers)[address]
		asking.Go(func() {
			errs[i] = kafkaFailure(ask(i, &peer.Client))
			peer.answered = peer.answered || errs[i] == nil
		})
	}
	asking.Wait()
	return errs
}

// askBrokers tells whether writes can succeed. They wait for every in-sync replica,
// so one silent broker that the cluster still counts on stalls all of its partitions.
func (r *kafka) askBrokers(ctx context.Context, node *kafkaNode, cluster *kmsg.MetadataResponse, sheet *sheet) error {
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
	listsUs := make([]bool, len(asked))
	errs := r.brokers.askAll(addresses, r.brokerClient, func(i int, client *kafkaclient.Client) error {
		reply, err := kafkaMetadata(ctx, client, []kmsg.MetadataRequestTopic{})
		listsUs[i] = kafkaBrokers(reply)[node.id] != ""
		return err
	})

	var stalled, doubt error
	var silent, disowning int
	for i, err := range errs {
		state, cause := facts.Up, ""
		if err != nil {
			state, cause = diagnose(err)
		}
		needed := partitions == nil || partitions.inSync[asked[i]]
		switch {
		case state == facts.Up && !listsUs[i]:
			disowning++
		case state == facts.Up:
		case state == facts.Down && r.brokers[addresses[i]].answered:
			if silent++; needed {
				stalled = partlyServing(fmt.Sprintf("broker %d holds in-sync replicas, and does not answer", asked[i]))
			}
		case needed:
			// A firewall may let only clients reach this listener.
			doubt = blind(fmt.Sprintf("cannot ask broker %d at %s: %s", asked[i], addresses[i], cause), nil)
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

func (r *kafka) brokerClient(address string) kafkaclient.Client {
	return kafkaclient.Client{Login: r.login, Dial: func(ctx context.Context) (net.Conn, error) { return r.dialTo(ctx, address) }}
}

// kafkaBrokers gives the addresses of the brokers that are not fenced, by number.
func kafkaBrokers(cluster *kmsg.MetadataResponse) map[int32]string {
	brokers := make(map[int32]string, len(cluster.Brokers))
	for _, broker := range cluster.Brokers {
		brokers[broker.NodeID] = kafkaAddress(broker.Host, int(broker.Port))
	}
	return brokers
}
