package schedule

import (
	"context"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/xdrproto"
)

func TestATransientMetricIsWithdrawnAndCanReturn(t *testing.T) {
	f := newFake(steady, "stays", "plain", "transient")
	f.metrics[2].Transient, f.metrics[2].DMax = true, 300
	f.listed = func(second int) int { return map[bool]int{true: 1, false: 3}[second == 20 || second == 30] }
	packets := scenario{modules: []any{poller{f}}, seconds: 40, want: map[string]string{"plain": "*0 10 *40", "transient": "*0 10 **40"}}.run(t)
	var lives []uint32
	for _, p := range packets {
		if p.Kind == xdrproto.KindMetadata && string(p.Name) == "transient" {
			lives = append(lives, p.DMax)
		}
	}
	if len(lives) != 3 || lives[1] != 1 || lives[2] != 300 {
		t.Errorf("its DMAX went %v", lives)
	}
}

type slowPoller struct{ poller }

func (slowPoller) Timeout() time.Duration { return 2 * time.Minute }

func (p slowPoller) Poll(ctx context.Context) ([]collect.Sample, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(95 * time.Second):
		return p.poller.Poll(ctx)
	}
}

func TestASlowPollerGetsItsTime(t *testing.T) {
	scenario{modules: []any{slowPoller{poller{newFake(steady, "m")}}}, seconds: 100, want: map[string]string{"m": "*95"}}.run(t)
}
