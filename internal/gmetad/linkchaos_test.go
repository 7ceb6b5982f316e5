package gmetad

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/model"
)

var faultSeeds = flag.Int("link-seeds", 4, "how many random runs of faults are tried")

// Each sender's weight is a bit of its own, so a wrong sum says who is missing or there twice.
func TestOverlappingFaultsLeaveNoWrongSum(t *testing.T) {
	for seed := range *faultSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			withRig(t, "", func(r *rig) {
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				prod, web := r.token("prod", false), r.token("web", false)
				nodes := []*fakeNode{r.join(prod, "node-1", 1), r.join(prod, "node-2", 2), r.join(prod, "node-3", 4), r.join(web, "w", 8), r.join(web, "c", 16, collector)}
				time.Sleep(2 * time.Minute)
				from := nextStep()
				pause := func() {
					time.Sleep(time.Duration(random.IntN([]int{3000, 20_000, 200_000}[random.IntN(3)])) * time.Millisecond)
				}
				for range 30 {
					pause()
					at, i := time.Now().Unix()-from, random.IntN(len(nodes))
					switch n := nodes[i]; random.IntN(7) {
					case 0:
						r.halt()
						pause()
						r.start()
						r.Logf("%d s: gmetad is away until %d s", at, time.Now().Unix()-from)
					case 1:
						n.delay.Store(int64(time.Second) - n.delay.Load())
						r.Logf("%d s: sender %d takes %v to write", at, i, time.Duration(n.delay.Load()))
					default:
						n.cut.Store(!n.cut.Load())
						r.Logf("%d s: sender %d is cut: %v", at, i, n.cut.Load())
					}
				}
				for _, n := range nodes {
					n.cut.Store(false)
					n.delay.Store(0)
				}
				time.Sleep(3 * time.Minute)
				to := nextStep()
				for series, want := range map[model.Series]float64{
					{Cluster: "prod", Host: "node-1"}: 1, {Cluster: "prod", Host: "node-2"}: 2, {Cluster: "prod", Host: "node-3"}: 4,
					{Cluster: "web", Host: "w"}: 8, {Cluster: "web", Host: "c-peer"}: 16,
				} {
					series.Metric = "load"
					r.expectWhole(series, history.Value, from, to, want)
				}
				// A step's sums may stay unknown if a source was still awaited when the last backlog of it was read.
				for cluster, want := range map[string]float64{"prod": 7, "web": 40, "": 47} {
					for _, sum := range (linkedPast{r.history}).Sums(cluster, from, to)["load"] {
						if sum.Whole && sum.Value != want {
							r.Errorf("%q has %+v at %d s, want %v", cluster, sum, sum.Time-from, want)
							break
						}
					}
				}
			})
		})
	}
}

func TestSumsThatWereUnknownAreMadeFromTheHosts(t *testing.T) {
	withRig(t, "", func(r *rig) {
		prod := r.token("prod", false)
		r.join(prod, "n1", 1)
		n2, c := r.join(prod, "n2", 2), r.join(prod, "c", 4, collector)
		time.Sleep(2 * time.Minute)
		from := nextStep()
		// Sums are unknown while a source is awaited, and after a start while a host is.
		for _, away := range []*fakeNode{c, n2} {
			away.cut.Store(true)
			if away == n2 {
				r.halt()
				time.Sleep(time.Minute)
				r.start()
			}
			time.Sleep(2 * time.Minute)
			away.cut.Store(false)
			time.Sleep(2 * time.Minute)
		}
		to := nextStep()
		r.expectSums("prod", from, to, 11, 4)
		r.expectSums("", from, to, 11, 4)
	})
}
