package main

import (
	"bytes"
	"context"
	"syscall"
	"testing/iotest"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/gmetad"
	"github.com/ganglion/ganglion/internal/simulate"
)

const (
	step = 15
	// Before the last two hours, only the archive of two-minute rows is kept.
	coarseStep = 120
	fineFor    = 2*3600 + coarseStep
)

type pastPoll struct {
	source *simulate.Source
	time   int64
	xml    *bytes.Buffer // nil if the source did not answer
}

// replay polls the site from the start until the present is reached.
func replay(ctx context.Context, server *gmetad.Server, site *simulate.Site, start int64) error {
	// Few buffers, as each grows to the size of the largest cluster's XML.
	polls, spare := make(chan pastPoll, len(site.Sources)), make(chan *bytes.Buffer, 3)
	for range cap(spare) {
		spare <- new(bytes.Buffer)
	}
	go func() {
		defer close(polls)
		fineFrom := time.Now().Unix() - fineFor
		for t := start - start%coarseStep; t < time.Now().Unix() && ctx.Err() == nil; t += step {
			for _, source := range site.Sources {
				if !source.Eventful && t < fineFrom && t%coarseStep != 0 {
					continue
				}
				poll := pastPoll{source: source, time: t}
				if source.Reachable(t) {
					poll.xml = <-spare
					_ = source.WriteXML(poll.xml, t) // A buffer never fails.
				}
				polls <- poll
			}
		}
	}()

	planned := site.Maintenance
	for poll := range polls {
		if len(planned) > 0 && poll.time >= max(planned[0].Start-3600, start+coarseStep) {
			announce(server, planned[0], poll.time)
			planned = planned[1:]
		}
		if poll.xml == nil {
			_ = server.Replay(poll.source.Name, iotest.ErrReader(syscall.ECONNREFUSED), poll.time)
			continue
		}
		if err := server.Replay(poll.source.Name, poll.xml, poll.time); err != nil {
			return err
		}
		spare <- poll.xml
	}
	return ctx.Err()
}

// announce makes a silence. One that is over by then, or whose hosts a smaller site lacks, is refused.
func announce(server *gmetad.Server, m simulate.Maintenance, now int64) {
	silence := alert.Silence{Hosts: m.Hosts, Start: m.Start, End: m.End, Why: m.Why, By: "demo"}
	_, _ = server.Alerts().Silence(silence, func(string) bool { return true }, now)
}
