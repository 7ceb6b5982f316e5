package aggregate

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/netserve"
	"github.com/ganglion/ganglion/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, answer func(io.Writer)) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	inBackground(t, func(ctx context.Context) { netserve.Serve(ctx, listener, func(client net.Conn) { answer(client) }) })
	return listener.Addr().String()
}

func inBackground(t *testing.T, run func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { run(t.Context()) })
	t.Cleanup(running.Wait)
}

func whole(cluster string) func(io.Writer) {
	return func(to io.Writer) {
		fmt.Fprintf(to, "<GANGLIA_XML>%s</GANGLIA_XML>", clusterXML(cluster, time.Now().Unix()-t0, hostXML("n1", "m=1")))
	}
}

func compressed(answer func(io.Writer)) func(io.Writer) {
	return func(to io.Writer) {
		packed := gzip.NewWriter(to)
		answer(packed)
		_ = packed.Close()
	}
}

func TestBadSourcesHoldUpNoOthers(t *testing.T) {
	closed := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	truncated := serve(t, func(to io.Writer) { fmt.Fprint(to, "<GANGLIA_XML><CLUSTER>") })
	good := serve(t, compressed(whole("c")))
	endless := serve(t, compressed(func(to io.Writer) {
		for err := error(nil); err == nil; {
			_, err = to.Write(make([]byte, 1<<20))
		}
	}))
	s := newScene(t, func(settings *Settings, options *Options) {
		options.Recorder, settings.Limits = nil, gxml.Limits{Bytes: 4 << 20}
		settings.Sources = []Source{
			{"failover", 1, []string{closed, truncated, good}},
			{"stalled", 1, []string{serve(t, func(io.Writer) { <-t.Context().Done() })}},
			{"endless", 1, []string{endless}},
			{"denied", 1, []string{closed, serve(t, func(io.Writer) {})}},
		}
	})
	inBackground(t, s.Aggregator.Run)

	testbed.Eventually(t, time.Minute, func() error {
		sources := s.Grid().Sources
		if s.counters.polls.Load() < 3 || sources[0].Address != good || !strings.Contains(sources[2].Error, "max_poll_mb") ||
			!strings.HasPrefix(sources[3].Error, closed+": connection refused; ") || !strings.Contains(sources[3].Error, "acl") {
			return fmt.Errorf("sources are %+v", sources)
		}
		return nil
	})
	s.wantHosts("n1 m=1")

	s.Configure(Settings{Sources: []Source{{"added", 1, []string{serve(t, whole("added"))}}}})
	testbed.Eventually(t, time.Minute, func() error {
		if grid := s.Grid(); len(grid.Clusters) != 1 || grid.Cluster("added") == nil {
			return fmt.Errorf("clusters are %+v", grid.Clusters)
		}
		return nil
	})
}

func TestAPollOutlastsReloads(t *testing.T) {
	asked, release := make(chan struct{}, 100), make(chan struct{})
	s := newScene(t, func(settings *Settings, options *Options) {
		options.Recorder, settings.Sources = nil, []Source{{"slow", 3600, []string{serve(t, func(to io.Writer) {
			asked <- struct{}{}
			<-release
			whole("c")(to)
		})}}}
	})
	inBackground(t, s.Aggregator.Run)
	<-asked
	settings := s.settings
	settings.Sources = append(settings.Sources[:1:1], Source{"added", 1, []string{serve(t, whole("added"))}})
	s.Configure(settings)
	await := func(cluster string) {
		testbed.Eventually(t, time.Minute, func() error {
			if s.Grid().Cluster(cluster) == nil {
				return fmt.Errorf("no cluster %s", cluster)
			}
			return nil
		})
	}
	if await("added"); s.Asked() {
		t.Error("a source that has not answered counts as asked")
	}
	close(release)
	if await("c"); len(asked) > 0 {
		t.Error("the reload began the poll again")
	}
}

func TestPollsKeepTheirPhase(t *testing.T) {
	const step = 15 * time.Second
	now := time.Unix(t0, 0)
	now = now.Add(untilNextPoll("a", step, now, now))
	if early := now.Add(-100 * time.Millisecond); early.Add(untilNextPoll("a", step, early, early)).Sub(now) != step {
		t.Error("the first two polls fall in one second")
	}
	for _, took := range []time.Duration{time.Millisecond, 14 * time.Second} {
		if wait := untilNextPoll("a", step, now, now.Add(took)); took+wait != step {
			t.Errorf("after a poll of %v it waits %v", took, wait)
		}
	}
}

func TestHostsThatOnlyAStandbyListsAreNamed(t *testing.T) {
	alone := func(host, ip string) string {
		return serve(t, func(to io.Writer) {
			fmt.Fprintf(to, `<GANGLIA_XML><CLUSTER NAME="c" LOCALTIME="%d"><HOST NAME=%q IP=%q TN="1" TMAX="20"></HOST></CLUSTER></GANGLIA_XML>`, time.Now().Unix(), host, ip)
		})
	}
	s := newScene(t, func(settings *Settings, options *Options) {
		options.Recorder = nil
		settings.Sources = []Source{{"c", 1, []string{alone("n1", "192.0.2.1"), alone("n1.example", "192.0.2.1"), alone("n2", "192.0.2.2"), alone("n3", "192.0.2.3")}}}
	})
	inBackground(t, s.Aggregator.Run)
	testbed.Eventually(t, time.Minute, func() error {
		if source := s.Grid().Sources[0]; fmt.Sprint(source.Unwatched) != "map[c:[n2 n3]]" || len(source.Warnings) != 1 {
			return fmt.Errorf("the source is %+v", source)
		}
		return nil
	})
}
