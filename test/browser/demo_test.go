package browser

import (
	"fmt"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

// TestDemo shares one simulated site and one browser. The site's story is in internal/simulate.
func TestDemo(t *testing.T) {
	chromium, site := browser.Start(t), startDemo(t)
	for _, test := range []struct {
		name, start string
		run         func(*testing.T, *browser.Page)
	}{
		{"every page", "", everyPage},
		{"the checks can fail", "", checksCanFail},
		{"grid", "", gridPage},
		{"cluster", "?c=compute", clusterPage},
		{"host map and heatmap", "?c=compute", mapAndHeatmap},
		{"host", "?c=compute&h=node058", hostPage},
		{"back restores the scroll position", "?c=compute&s=by+name", backRestoresScrolling},
		{"ranges", "?c=web", ranges},
		{"peaks", "?page=periods&c=web&m=load_one&r=day", peaks},
		{"graph gestures", "?c=web", graphGestures},
		{"graph keys", "?c=web&cs=-2h", graphKeys},
		{"graph menu", "?c=web&h=web01", graphMenu},
		{"what changed", "?c=compute&r=2hr", whatChanged},
		{"explore", "?page=explore", explore},
		{"expressions", "?page=explore", expressions},
		{"sums", "?page=explore", sums},
		{"the past", "", thePast},
		{"links keep their times", "?c=web", linksKeepTheirTimes},
		{"a download holds the graph", "?c=web", downloadHoldsTheGraph},
		{"search", "", search},
		{"bookmarks", "", bookmarks},
		{"theme", "", theme},
		{"wall", "?page=wall&timeout=1", wall},
		{"views", "?page=views&vn=GPUs", views},
		{"events", "?page=events", events},
		{"report", "?page=report", report},
		{"host lists", "?c=compute", hostLists},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, chromium.Open(t, site+test.start)) })
	}
	t.Run("Grafana's dashboards", func(t *testing.T) { grafanaDashboards(t, site) })
	t.Run("without site storage", func(t *testing.T) {
		chromium.BeforeLoad = `Object.defineProperty(window, "localStorage", {get() { throw new DOMException("no", "SecurityError") }})`
		p := chromium.Open(t, site)
		p.Prefer("dark")
		p.Click("button", "Light theme")
		p.WaitFor(`document.documentElement.dataset.theme === "light"`)
	})
}

func everyPage(t *testing.T, p *browser.Page) {
	release := time.Now().Add(-5 * time.Hour).Unix()
	for address, texts := range map[string][]string{
		"?":                                      {"node058 is down", "Whole grid"},
		"?c=compute":                             {"160 hosts", "Host map"},
		"?c=edge":                                {"edge is unreachable", "edge6"},
		"?G=lab":                                 {"Child grid", "its own frontend"},
		"?c=gpu&h=gpu07&m=gpu0_temp":             {"GPU Temperature", "Constants"},
		"?page=explore&hreg=oss&mreg=load":       {"36 series"},
		"?page=explore&expr=ganglion_nodes_down": {"Expression", "compute"},
		"?page=periods&c=web&g=cpu_report":       {"Last 4 weeks", "System"},
		"?page=views":                            {"GPU temperature"},
		"?page=wall&vn=On+call":                  {"Storage traffic in"},
		"?page=events":                           {"Release 41 of the shop"},
		"?page=alerts":                           {"node058 is down", "Nobody is told of alerts"},
		"?page=alerts&show=history":              {"40 hosts down"},
		"?page=status":                           {"connection refused", "pending_samples"},
		"?page=search&q=gpu0":                    {"gpu01", "gpu0_temp"},
		"?page=report":                           {"Idlest hosts"},
		"?page=login":                            {"Password"},
		"?page=nonsense":                         {"There is no page called"},
		fmt.Sprintf("?page=changes&c=web&cs=%d&ce=%d", release-600, release+3600): {"Release 41 of the shop", "Rose"},
	} {
		p.Resize(1440, 900)
		p.Prefer("light")
		p.Go(address)
		p.WaitText("main", texts...)
		p.CheckAccessible()

		p.Resize(360, 740)
		p.Prefer("dark")
		p.Settle()
		p.CheckAccessible()
		if extra := browser.Eval[int](p, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); extra > 0 {
			t.Errorf("%s is %d pixels too wide for a phone", address, extra)
		}
	}
}

func checksCanFail(t *testing.T, p *browser.Page) {
	browser.Eval[bool](p, `console.error("on purpose"), document.body.append(document.createElement("button")), true`)
	if complaints := p.Complaints(); len(complaints) != 1 {
		t.Errorf("a console error gave %q", complaints)
	}
	if len(p.Violations()) == 0 {
		t.Error("a button without a name passed")
	}
}

func bookmarks(_ *testing.T, p *browser.Page) {
	for address, texts := range map[string][]string{
		"index.php?r=day&cs=&ce=&c=web&h=&tab=m&vn=&m=cpu_user&sh=1&z=small&hc=4&host_regex=web0&max_graphs=3&s=by+name": {
			"CPU User by host", "9 of 48 hosts", "The first 3"},
		"?c=web&m=load_report":                                   {"Metric load_report"},
		"?c=web&h=web02&metric_group=http":                       {"web02", "http_latency_p95"},
		"?c=web&cs=03/04/2020+05:06&ce=03/04/2020+07:08":         {"4 Mar 2020 05:06 – 07:08", "No history"},
		"?c=web&r=job&jr=-5400":                                  {"What changed?"},
		"?tab=v&vn=On+call":                                      {"Storage traffic in"},
		"?tab=ch&hreg[]=oss01&hreg[]=oss02":                      {"2 hosts", "bytes_in"},
		"?dg=1&hreg[0]=oss03&mreg[0]=load_":                      {"oss03 load_five"},
		"graph_all_periods.php?c=web&h=web03&m=load_one&z=large": {"web03", "Last year"},
		"autorotation.php?view_name=GPUs&timeout=30":             {"GPU power"},
		"?h=oss07": {"oss07 storage"},
	} {
		p.Go(address)
		p.WaitText("main", texts...)
	}
	p.Go("?c=web&hide-hf=true")
	p.WaitCount(".top-bar", 0)
}

func theme(_ *testing.T, p *browser.Page) {
	const isDark = `parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 64`
	p.Prefer("dark")
	p.WaitFor(isDark)
	p.Click("button", "Light theme")
	p.Go("?c=web")
	p.WaitFor("!(" + isDark + ")")
}
