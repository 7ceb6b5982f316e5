package link

import (
	"fmt"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

const stepMillis = int64(Step / time.Millisecond)

// fill adds steps of a host with 50 metrics, each of which moves by up to a thousand.
func fill(b *backlog, from, to int64) {
	host := &model.Host{Name: "n1", Metrics: make([]model.Metric, 50)}
	for i := range host.Metrics {
		host.Metrics[i].Descriptor = described(fmt.Sprint("m", i))
	}
	for step := from; step <= to; step++ {
		for i := range host.Metrics {
			host.Metrics[i].Value, host.Metrics[i].Updated = fmt.Sprint(step*step*int64(i+1)%1000), step*15
		}
		b.add(step*stepMillis, stateOf(host))
	}
}

func TestABacklogIsBounded(t *testing.T) {
	hour := backlog{limit: 1 << 20}
	if fill(&hour, 1, 240); hour.owed() != stepMillis || hour.bytes > 65_000 {
		t.Errorf("an hour begins at %d and takes %d bytes", hour.owed(), hour.bytes)
	}
	if fill(&hour, 241, 2000); hour.owed() < (2000-1440-keyEvery)*stepMillis || hour.owed() > (2000-1440)*stepMillis {
		t.Errorf("six hours begin at step %d", hour.owed()/stepMillis)
	}
	for _, limit := range []int64{1, 3000, 20_000} {
		small := backlog{limit: limit}
		if fill(&small, 1, 240); small.bytes > limit || small.dropped+int64(len(small.frames)) != 240 || len(small.frames) > 0 && !small.frames[0].Key {
			t.Errorf("within %d bytes it has %d, in %d frames, and has dropped %d", limit, small.bytes, len(small.frames), small.dropped)
		}
	}
}

func TestWhatIsAcknowledgedGoesButForThePreface(t *testing.T) {
	b := backlog{limit: 1 << 20}
	fill(&b, 1, 100)
	b.ack(85 * stepMillis)
	if fill(&b, 101, 101); b.frames[0].Time != 61*stepMillis || b.owed() != 86*stepMillis || b.dropped != 0 {
		t.Errorf("it begins at %d, owes from %d and has dropped %d", b.frames[0].Time, b.owed(), b.dropped)
	}
	first, rest := b.between(90*stepMillis, 95*stepMillis, false), b.between(95*stepMillis, 200*stepMillis, true)
	if len(first) != 15 || !first[0].Key || len(rest) != 6 {
		t.Errorf("the answers have %d and %d frames", len(first), len(rest))
	}
}
