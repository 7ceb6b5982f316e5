package browser

import (
	"testing"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

func report(t *testing.T, p *browser.Page) {
	p.Choose("range")
	p.WaitText(".page-bar", "Report")
	p.Go("?page=report&month=range&r=day")
	p.WaitText(`[aria-label="Use"]`, "compute", "160", "GPU-hours used")
	// The demo has eleven hours of history.
	p.WaitText(`[aria-label="Availability of hosts"]`, "13 h")
	p.WaitText(`[aria-label="Incidents"]`, "etcd")
	p.CheckAccessible()
	p.Go("?page=report&month=2020-03")
	p.WaitText("main", "Nothing was watched")
	if link := browser.Eval[string](p, `document.querySelector("a[download]").search`); link != "?tz=UTC&month=2020-03&format=csv" {
		t.Errorf("the CSV is at %s", link)
	}
}

func hostLists(_ *testing.T, p *browser.Page) {
	p.Fill("input.filter", "node[001-012,020]")
	p.WaitText("main", "13 of 160 hosts", "Read as a host list")
	p.Fill("input.filter", "^node00")
	p.WaitText("main", "9 of 160 hosts", "Read as a pattern")
	p.Go("?page=explore&hreg=web[01-12]&mreg=^load_one$")
	p.WaitText("main", "12 hosts", "Read as a host list")
}
