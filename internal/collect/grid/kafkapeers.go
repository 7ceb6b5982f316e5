package grid

import (
	"context"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
)

// kafkaPeerLimit is how long a question to another node stays open. To drop it with
// the probe that asked would cost a node that is only slow a new login every second.
const kafkaPeerLimit = 4 * time.Second

// kafkaPeers puts one kind of question to other nodes, over a connection to each.
type kafkaPeers[Reply any] struct {
	ask       func(context.Context, *kafkaclient.Client) (Reply, error)
	byAddress map[string]*kafkaPeer[Reply]
}

type kafkaPeer[Reply any] struct {
	client   *kafkaclient.Client
	answered bool                    // ever
	open     chan kafkaAnswer[Reply] // nil unless a question is under way
	cancel   context.CancelFunc
}

type kafkaAnswer[Reply any] struct {
	reply Reply
	err   error
	at    time.Time
}

// askAll asks all the addresses at once, and returns in the same order what has come by the end of ctx.
func (peers *kafkaPeers[Reply]) askAll(ctx context.Context, addresses []string, connect func(string) *kafkaclient.Client) []kafkaAnswer[Reply] {
	if peers.byAddress == nil {
		peers.byAddress = map[string]*kafkaPeer[Reply]{}
	}
	answers := make([]kafkaAnswer[Reply], len(addresses))
	for i, address := range addresses {
		if peers.byAddress[address] == nil {
			peers.byAddress[address] = &kafkaPeer[Reply]{client: connect(address)}
		}
		peer := peers.byAddress[address]
		answers[i].err = context.DeadlineExceeded
		// An answer that was too late for the last probe stands in for one that is too late for this.
		if late, came := peer.await(ended()); came && time.Since(late.at) < time.Second+peerPatience {
			answers[i] = late
		}
		peer.start(ctx, peers.ask)
	}
	for i, address := range addresses {
		if first := slices.Index(addresses, address); first < i {
			answers[i] = answers[first]
		} else if answer, came := peers.byAddress[address].await(ctx); came {
			answers[i] = answer
		}
	}
	return answers
}

// keepOnly closes the connections to all other addresses.
func (peers *kafkaPeers[Reply]) keepOnly(addresses []string) {
	maps.DeleteFunc(peers.byAddress, func(address string, peer *kafkaPeer[Reply]) bool {
		if slices.Contains(addresses, address) {
			return false
		}
		if peer.open != nil {
			peer.cancel()
			<-peer.open
		}
		peer.client.Close()
		return true
	})
}

func (p *kafkaPeer[Reply]) start(ctx context.Context, ask func(context.Context, *kafkaclient.Client) (Reply, error)) {
	if p.open != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafkaPeerLimit)
	open := make(chan kafkaAnswer[Reply], 1)
	p.open, p.cancel = open, cancel
	go func() {
		defer cancel()
		reply, err := ask(ctx, p.client)
		open <- kafkaAnswer[Reply]{reply, kafkaFailure(err), time.Now()}
	}()
}

func (p *kafkaPeer[Reply]) await(ctx context.Context) (answer kafkaAnswer[Reply], came bool) {
	if p.open == nil {
		return answer, false
	}
	select {
	case answer = <-p.open:
	case <-ctx.Done():
		if len(p.open) == 0 {
			return answer, false
		}
		answer = <-p.open
	}
	p.open, p.answered = nil, p.answered || answer.err == nil
	return answer, true
}

// peerClient connects to another node in the same way as to the local one.
func (r *kafka) peerClient(address string) *kafkaclient.Client {
	return &kafkaclient.Client{Login: r.login, Dial: func(ctx context.Context) (net.Conn, error) { return r.dialTo(ctx, address) }}
}
