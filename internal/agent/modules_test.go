package agent

import (
	"fmt"
	"log/slog"
	"testing"

	"go.uber.org/goleak"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

func TestAReloadReplacesOnlyTheGridModulesThatChanged(t *testing.T) {
	defer goleak.VerifyNone(t)
	port := testbed.FreePort(t)
	settings := func(timeout int) *conf.Gmond {
		parsed, _, err := conf.ParseGmond("test", fmt.Appendf(nil, `
			udp_send_channel { host = 127.0.0.1 port = %d }
			modules {
				module { name = etcd_module param url { value = "127.0.0.1:%[1]d" } param member { value = a } }
				module { name = etcd_module param url { value = "127.0.0.1:%[1]d" } param member { value = b } param timeout { value = %d } }
			}`, port, timeout))
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	a, err := Start(settings(3), slog.New(slog.DiscardHandler), func() []model.Stat { return nil })
	if err != nil {
		t.Fatal(err)
	}
	defer a.Stop()
	pollers := func() [2]collect.Poller { return [2]collect.Poller{a.modules[1].Poller, a.modules[2].Poller} }
	before := pollers()
	if err := a.Reload(settings(4)); err != nil {
		t.Fatal(err)
	}
	if after := pollers(); after[0] != before[0] || after[1] == before[1] {
		t.Errorf("kept the unchanged module: %v; kept the changed one: %v", after[0] == before[0], after[1] == before[1])
	}
}
