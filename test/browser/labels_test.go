package browser

import (
	"fmt"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/testbed/browser"
)

func labelsShareAGraph(t *testing.T, chromium *browser.Browser) {
	_, site := startGmetad(t, "", func() string {
		return clusterXML("c", hostXML("h", "", 0, load(1),
			metric{name: "used;mount=/", value: "10"}.xml(), metric{name: "used;mount=/my%20disk", value: "20"}.xml(), metric{name: "used_up", value: "1"}.xml()))
	})
	p := chromium.Open(t, site)
	p.Resize(1400, 2400)
	awaitGrid(t, p, 1)
	testbed.Eventually(t, time.Minute, func() error {
		p.Go("?c=c&h=h&filter=used")
		if p.Settle(); p.Count(".virtual-grid .legend button") != 2 {
			return fmt.Errorf("the host page says %q", p.Text("main"))
		}
		return nil
	})
	p.WaitCount(".virtual-grid .graph-card", 2)
	p.WaitText(".virtual-grid .legend", "/my disk", "20")
	p.CheckAccessible()

	p.Go("?c=c&h=h&filter=my+disk")
	p.WaitText(".virtual-grid .graph-card", "used", "mount=/my disk")
	p.Go("?page=search&q=used")
	p.WaitText(".finder", "used{2 series}", "used_up")
	p.Go("?page=search&q=my+disk")
	p.WaitText(".finder", `used{mount="/my disk"}`)
}
