package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

const firstTile = ".virtual-grid > :first-child .tile:first-child"

func gridPage(t *testing.T, p *browser.Page) {
	p.WaitText(".problems", "Unreachable edge is unreachable", "Down node058 is down in compute since", "one more failure loses quorum")
	if !browser.Eval[bool](p, `document.querySelector(".problems").getBoundingClientRect().bottom < innerHeight`) {
		t.Error("the problems are not on the first screen")
	}
	p.WaitText(".source-card", "compute 1 down 160 hosts", "edge Unreachable", "lab OK Child grid")
	p.Choose("by hosts up")
	p.WaitText(".source-card:nth-child(2) h3", "web")

	browser.Eval[bool](p, `window.neverReloaded = true`)
	p.Click(".problems a", "node058")
	p.WaitText("h1", "node058")
	p.Click("[aria-label=Breadcrumb] a", "compute")
	p.WaitText("h1", "compute")
	p.Back()
	p.Back()
	p.WaitText(".source-card:nth-child(2) h3", "web")
	p.WaitFor(`window.neverReloaded && document.title === "Demo · Ganglion"`)
}

func clusterPage(t *testing.T, p *browser.Page) {
	p.WaitText(".reports h3", "Load", "CPU", "Memory", "Network")
	p.WaitText(".figures", "159 1 down", "of 10,176 CPUs")
	p.WaitText(firstTile, "node058 Down")
	// It died 47 minutes ago: the start of the hour is drawn, and the rest is a gap.
	if early, late := inked(p, firstTile+" canvas", 0.05), inked(p, firstTile+" canvas", 0.8); !early || late {
		t.Errorf("the dead host's graph has ink before its death: %v; after it: %v", early, late)
	}

	p.Fill("[aria-label='Filter hosts']", "NODE00[1-3]")
	p.WaitCount(".tile", 3)
	p.Fill("[aria-label='Filter hosts']", "node(")
	p.WaitText("main", "Not a host list or a regular expression")
	p.Fill("[aria-label='Filter hosts']", "nothing")
	p.WaitText("main", "No host matches")

	p.Go("?c=storage")
	p.Click(".metric-picker", "")
	p.CheckAccessible()
	p.Press("part max" + kb.Enter)
	p.WaitParam("m", "part_max_used")
	p.WaitText(firstTile, "oss04", "Outlier")
	p.Choose("by name")
	p.WaitText(firstTile, "oss01")
	p.Choose("descending")
	p.WaitText(firstTile, "oss04 94")
	p.Choose("2")
	p.WaitText(firstTile+" .tile-notes", "100%")
	p.Choose("0")
	p.WaitCount(".tile", 0)
	p.Click("button", "Stacked")
	p.WaitText(".over-time .legend", "oss01", "oss12")
}

// inked reports whether anything is painted above a canvas's baseline, at a share of its width.
func inked(p *browser.Page, canvas string, across float64) bool {
	return browser.Eval[bool](p, browser.Call(`(s, across) => {
		const c = document.querySelector(s)
		return c.getContext("2d").getImageData(c.width * across, 0, 1, c.height - 3).data.some(Boolean)
	}`, canvas, across))
}

func mapAndHeatmap(_ *testing.T, p *browser.Page) {
	p.Hover(".heatmap .time-surface", 0.5, 0.001)
	p.WaitText(".tooltip", "node001")
	p.WaitText(".host-map header", "at ")
	p.ClickAt(".heatmap .time-surface", 0.5, 0.999)
	p.WaitText("h1", "node160")
	p.Back()

	p.Hover(".host-map-cells", 0.01, 0.1)
	p.WaitText(".tooltip", "node001")
	p.Focus(".host-map-cells")
	p.Press(strings.Repeat(kb.ArrowRight, 57))
	p.WaitText(".tooltip", "node058", "Down since")
	p.Press(kb.Enter)
	p.WaitText("h1", "node058")
}

func hostPage(_ *testing.T, p *browser.Page) {
	p.WaitText("main", "This host is down", "64 × 2.9 GHz", "256 GiB", "Rack 2, rank 17", "in 1 outage")
	p.Hover(".uptime .time-surface", 0.05, 0.5)
	p.WaitText(".tooltip", "Up")
	p.Hover(".reports .time-surface", 0.9, 0.5)
	p.WaitText(".tooltip", "No data", "node058 went down since")

	p.Choose("load")
	p.WaitCount(".virtual-grid .graph-card", 3)
	p.Choose("")
	p.Fill("[aria-label='Filter metrics']", "^os_rel|fifteen")
	p.WaitCount(".virtual-grid .graph-card", 1)
	p.WaitText(".constants", "os_release 6.1.0-simulated")

	p.Tolerate("status of 404")
	p.Go("?c=compute&h=nobody")
	p.WaitText("[role=alert]", "Could not load the host", "nobody")
}

func backRestoresScrolling(_ *testing.T, p *browser.Page) {
	browser.Eval[bool](p, `scrollTo(0, 2000), true`)
	p.Click(".tile a", "node100")
	p.WaitText("h1", "node100")
	p.WaitFor(`scrollY === 0`)
	p.Back()
	p.WaitFor(`scrollY === 2000`)
}

func search(_ *testing.T, p *browser.Page) {
	p.Press("/")
	p.Press("node058")
	p.WaitText("[role=option]", "node058 compute", "Down")
	p.CheckAccessible()
	p.Press(kb.Escape)
	p.WaitCount("dialog", 0)

	p.Press("k", kb.ModifierCtrl)
	p.WaitCount("dialog", 1)
	p.Press("gpu07 temp" + kb.Enter)
	p.WaitParam("m", "gpu0_temp")
	p.WaitText("h1", "gpu07")

	p.Click("button", "Search")
	p.Press("zebra")
	p.WaitText("dialog", "Nothing matches “zebra”")
	p.Fill("dialog input", "oss1")
	p.WaitText("[role=option]", "oss12")
	p.Press(kb.ArrowDown + kb.Enter)
	p.WaitText("h1", "oss11")
}

func explore(t *testing.T, p *browser.Page) {
	p.Fill("[name=hreg]", "^oss0[1-4]")
	p.Fill("[name=mreg]", "^bytes_")
	p.WaitText(".matches", "4 hosts", "2 metrics")
	p.Press(kb.Enter)
	p.WaitCount(".series-table tbody tr", 8)
	p.WaitText(".series-table", "MiB/s")
	p.Click("button", "Percent")
	p.WaitText(".series-table", "%")
	p.Click("button", "Lines")
	p.Click("label", "Previous period")
	p.WaitCount(".series-table tbody tr", 16)
	p.Click("label", "Log axis")
	for split, graphs := range map[string]int{"Per metric": 2, "Per host": 4, "Per series": 8} {
		p.Click("button", split)
		p.WaitCount(".graph-card .chart", graphs)
	}

	p.Go("?page=explore&hreg=gpu&mreg=temp")
	p.Click(".series-table th button", "Max")
	p.WaitParam("by", "Max")
	p.Click(".series-table a", "gpu07")
	p.WaitText("h1", "gpu07")

	p.Tolerate("status of 400")
	p.Go("?page=explore&mreg=(")
	if text := p.Text("[role=alert]"); !strings.Contains(text, "mreg") {
		t.Errorf("a bad pattern gives %q", text)
	}
	p.Go("?page=explore&mreg=.")
	p.WaitText("main", "too many for one graph")
}
