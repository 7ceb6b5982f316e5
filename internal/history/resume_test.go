package history

import (
	"fmt"
	"testing"

	"github.com/ganglion/ganglion/internal/history/row"
)

func TestTheLastRowIsFoundWhetherPackedOrNot(t *testing.T) {
	b := newBench(t, Options{})
	b.append(n1, midnight+15_000, gauges("earlier", 1))
	b.append(n1, midnight+30_000, plainRow{"g": {value: "2.5"}, "junk": {}, "n": {row.Counter, "90", "30", 15}, "new": {kind: row.Counter, value: "7"}})
	b.append(n1, midnight+30_500, nil)
	for range 2 {
		for before, want := range map[int64]string{
			15_000: "map[]", 30_000: "map[earlier:1]", 30_500: "map[g:2.5 n:90 at 2 new:7]", 45_000: "map[]",
		} {
			got := map[string]string{}
			r, _, err := b.RowBefore(n1.Cluster, n1.Host, midnight+before)
			if b.must(err); r.Shape != nil {
				for i, sample := range r.Samples() {
					if rate, known := sample.Rate(); known {
						got[r.Shape.Columns[i].Name] = fmt.Sprint(sample.Value.Float(), " at ", rate)
					} else if sample.Value.Known() {
						got[r.Shape.Columns[i].Name] = fmt.Sprint(sample.Value.Float())
					}
				}
			}
			if fmt.Sprint(got) != want {
				t.Errorf("before %d: %v, want %s", before, got, want)
			}
		}
		b.must(b.Flush())
	}
}

func TestHostsThatWentDuringARestartAreEnded(t *testing.T) {
	for _, packed := range []bool{false, true} {
		b := newBench(t, Options{})
		b.now += 100_000
		for _, host := range []string{"back", "ended", "gone", "unwanted"} {
			b.append(Key{Cluster: "c", Host: host}, midnight+15_000, gauges("m", 1))
		}
		if b.append(Key{Cluster: "c", Host: "ended"}, midnight+15_500, nil); packed {
			b.must(b.Flush())
		}
		b = b.reopened(b.copy())
		endAbsent := b.AwaitHosts(func(_, host string) bool { return host != "unwanted" })
		b.append(Key{Cluster: "c", Host: "back"}, midnight+60_000, gauges("m", 2))
		endAbsent()
		v := b.View()
		for host, want := range map[string]string{"back": "[15000 60000]", "ended": "[15000 15500]", "gone": "[15000 15500]", "unwanted": "[15000]"} {
			times, err := v.Times("c", host, minTime, maxTime, nil)
			for i := range times {
				times[i] -= midnight
			}
			if fmt.Sprint(times) != want || err != nil {
				t.Errorf("packed %v: %s has rows at %v, %v; want %s", packed, host, times, err, want)
			}
		}
		v.Close()
	}
}
