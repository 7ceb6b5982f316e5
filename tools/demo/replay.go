package main

import (
	"bytes"
	"context"
	"syscall"
	"testing/iotest"
	"time"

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

	for poll := range polls {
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
