package agent

import (
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/xdrproto"
)

func TestReloadsUnderTrafficKeepStateAndLeakNothing(t *testing.T) {
	defer goleak.VerifyNone(t)
	port := testbed.FreePort(t)
	address := fmt.Sprint("127.0.0.1:", port)
	settings := func(round int) *conf.Gmond {
		parsed, _, err := conf.ParseGmond("test", fmt.Appendf(nil, `
			globals { cleanup_threshold = 1 allow_extra_data = %v }
			host { location = round%d }
			udp_send_channel { host = 127.0.0.1 port = %d }
			udp_recv_channel { bind = 127.0.0.1 port = %[3]d buffer = %d }
			tcp_accept_channel { bind = 127.0.0.1 port = %[3]d }
			modules { module { name = gstatus_module } module { name = load_module } }
			collection_group { time_threshold = 1 metric { name_match = "." } }`, round%2 == 0, round, port, 200000+round/3))
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	a, err := Start(settings(0), slog.New(slog.DiscardHandler), func() []model.Stat { return nil })
	if err != nil {
		t.Fatal(err)
	}
	defer a.Stop()
	conn, err := net.Dial("udp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	await := func(part string) {
		t.Helper()
		testbed.Eventually(t, 30*time.Second, func() error {
			if document, err := testbed.Ask(address, ""); !strings.Contains(string(document), part) {
				return fmt.Errorf("the XML lacks %s (%w)", part, err)
			}
			return nil
		})
	}
	if err := xdrproto.Gauge("kept", "").Send(conn, 42); err != nil {
		t.Fatal(err)
	}
	await(`"kept" VAL="42"`)

	var done atomic.Bool
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer done.Store(true)
	traffic.Go(func() {
		for i := 0; !done.Load(); i++ {
			churn := xdrproto.Metric{Name: fmt.Sprint("churn", i%300)}
			for _, packet := range []xdrproto.Packet{churn.Packet(xdrproto.KindFloat), {Kind: xdrproto.KindRequest, Name: []byte("load_one")}} {
				_, _ = conn.Write(packet.Append(nil)) // The port is closed now and then.
			}
			time.Sleep(time.Millisecond)
		}
	})
	for round := 1; round <= 12; round++ {
		if err := a.Reload(settings(round)); err != nil {
			t.Fatal(err)
		}
		await(fmt.Sprintf(`LOCATION="round%d"`, round))
	}
	await(`"kept" VAL="42"`)
}
