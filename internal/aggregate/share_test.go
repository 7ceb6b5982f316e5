package aggregate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Whichever sources list a host, and whichever fail, it is shown and counted once.
func TestSourcesThatShareHosts(t *testing.T) {
	labels := []string{"a", "b", "c", "d"}
	rapid.Check(t, func(r *rapid.T) {
		s := newScene(t, func(settings *Settings, _ *Options) {
			settings.Sources = append(settings.Sources, Source{Label: "c", Step: 15}, Source{Label: "d", Step: 15})
		})
		seen := map[string]bool{}
		poll := func(label string, at int64, names []string) {
			var hosts []string
			for _, name := range names {
				hosts, seen[name] = append(hosts, hostXML(name, "m=1")), true
			}
			s.poll(label, at, hosts...)
		}
		at := int64(0)
		for range rapid.IntRange(1, 30).Draw(r, "polls") {
			at += rapid.Int64Range(1, 60).Draw(r, "wait")
			if label := rapid.SampledFrom(labels).Draw(r, "source"); rapid.Bool().Draw(r, "fails") {
				s.fail(label, at)
			} else {
				poll(label, at, rapid.SliceOfN(rapid.StringMatching("n[1-6]"), 1, 6).Draw(r, "hosts"))
			}
		}
		for i := range 2 * len(labels) {
			poll(labels[i%len(labels)], at+1+int64(i), append(slices.Collect(maps.Keys(seen)), "n0"))
		}
		var shown []string
		for _, host := range s.Grid().Cluster("c").Hosts {
			shown = append(shown, host.Name)
		}
		want := fmt.Sprintf("%d up 0 down m=%[1]d/%[1]d", len(seen))
		if got := describe(s.Grid().Summary); got != want || !slices.Equal(shown, slices.Sorted(maps.Keys(seen))) {
			r.Fatalf("got %v with %q, want %q", shown, got, want)
		}
	})
}

func TestAnySourcesPollAgesADeadSourcesHosts(t *testing.T) {
	s := newScene(t, func(settings *Settings, _ *Options) {
		settings.Sources = append(settings.Sources, Source{Label: "slow", Step: 600})
	})
	s.poll("slow", 0, hostXML("n1"))
	s.poll("a", 1, hostXML("n2 DMAX=120"), hostXML("n3"))
	s.fail("a", 16)
	s.poll("b", 200, hostXML("n4"))
	s.wantHosts("n1; n3(down); n4")
}

// BenchmarkSourceForEachHost times a poll of a cluster in which each host is its own source.
func BenchmarkSourceForEachHost(b *testing.B) {
	var metrics []string
	for i := range 50 {
		metrics = append(metrics, fmt.Sprintf("m%d=1", i))
	}
	for _, count := range []int{10, 100, 1000, 5000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			var hosts []string
			s := newScene(new(testing.T), func(settings *Settings, options *Options) {
				settings.Sources, options.Recorder = nil, nil
				for i := range count {
					settings.Sources = append(settings.Sources, Source{Label: strconv.Itoa(i), Step: 15})
					hosts = append(hosts, hostXML(fmt.Sprint("n", i), metrics...))
				}
			})
			poll := func(i int) { s.poll(strconv.Itoa(i%count), int64(i/count*15), hosts[i%count]) }
			for i := range count {
				poll(i)
			}
			for i := count; b.Loop(); i++ {
				poll(i)
			}
		})
	}
}
