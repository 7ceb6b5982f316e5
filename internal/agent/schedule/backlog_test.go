package schedule

import (
	"context"
	"fmt"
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

func TestAnExportersSeriesTrickleAndHoldNothingUp(t *testing.T) {
	names := make([]string, 4000)
	for i := range names {
		names[i] = fmt.Sprint("m", i)
	}
	big := newFake(steady, names...)
	for _, metric := range big.metrics {
		metric.Transient = true
	}
	// At 1,600 a second, the last goes after two and a half. Each is described again only once a minute.
	scenario{
		settings: `collection_group { collect_every = 1 time_threshold = 1 metric { name = beat } }`,
		modules:  []any{poller{big}, newFake(steady, "beat")}, unheard: true, seconds: 3,
		want: map[string]string{"m0": "*0", "m2000": "*1", "m3999": "*2", "beat": "*0 *1 *2 *3"},
	}.run(t)
	big.metrics = big.metrics[:1]
	scenario{modules: []any{poller{big}}, unheard: true, seconds: 70, want: map[string]string{"m0": "*0 10 20 30 40 50 *60 70"}}.run(t)
}
