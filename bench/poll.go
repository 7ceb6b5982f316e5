//go:build linux

package main

import (
	"fmt"
	"regexp"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// pollGmonds has each gmetad poll each real gmond. How a source cuts up its
// answer matters, and a feed writes it all at once.
func pollGmonds(s shape) step {
	return func(r *run) {
		makers := []testbed.Maker{ourMaker, stockMaker}
		for _, gmond := range makers {
			r.part(gmond.Name, func(r *run) {
				c := startCollector(r, gmond)
				c.fill(r, s)
				for _, gmetad := range makers {
					r.part(gmetad.Name, func(r *run) {
						r.note("CPU a sample, from the gmond that is "+gmond.Name, gmetad.Name, seconds, r.pollCost(gmetad, c, s))
					})
				}
			})
		}
	}
}

// pollCost counts from one new summary of all the hosts to a later one.
func (r *run) pollCost(gmetad testbed.Maker, c collector, s shape) float64 {
	const step, warmPolls, polls = 3, 2, 4
	g := testbed.StartGmetad(r, gmetad, r.TempDir(), fmt.Sprintf("data_source \"bench\" %d %s\nwrite_rrds off", step, testbed.Loopback(c.port)))
	polled := regexp.MustCompile(fmt.Sprintf(`<CLUSTER NAME="bench" LOCALTIME="\d+"[^>]*>\s*<HOSTS UP="%d"`, s.hosts))
	var used []float64
	for last, began := "", time.Now(); len(used) < warmPolls+polls; time.Sleep(time.Second / 2) {
		answer, _ := testbed.Ask(g.Query, "/bench?filter=summary\n")
		if poll := string(polled.Find(answer)); poll != "" && poll != last {
			last, used = poll, append(used, r.cpuSeconds(g.Process))
		} else if time.Since(began) > time.Minute {
			r.Fatal("it does not show every host")
		}
	}
	return (used[len(used)-1] - used[warmPolls-1]) / float64(polls*s.series())
}
