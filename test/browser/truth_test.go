package browser

import (
	"encoding/csv"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

func sums(_ *testing.T, p *browser.Page) {
	p.Go("?page=explore&gtype=stack&show_total=1&hreg=^(node001|web01|oss01)$&mreg=^cpu_num$")
	p.WaitText(".legend", "Total 112 node001 64")
	p.WaitText(".series-table", "Total 112 CPUs 112 CPUs 112 CPUs 112 CPUs")
	p.Go("?page=explore&gtype=stack&hreg=^oss04$&mreg=^(mem_free|disk_total)$")
	p.WaitText(".legend", "disk_total 437 TiB", "mem_free 158 GiB")
	p.Go("?page=explore&gtype=stack&hreg=^(oss|edge)&mreg=^cpu_num$")
	p.WaitText(".graph-warning", "edge was not heard")

	p.Go("?page=explore&mreg=gpu0_temp&split=host")
	p.WaitText(".graph-card h3", "gpu01")
	p.WaitCount(".graph-card .empty:not(.loading)", 0)
}

// Rack 4 lost power for 25 minutes, nine hours before the story's end. node058 died much later.
func thePast(_ *testing.T, p *browser.Page) {
	lost := time.Now().Add(-9 * time.Hour).Unix()
	during := fmt.Sprintf("cs=%d&ce=%d", lost-3600, lost+600)
	p.Go("?" + during)
	p.WaitText("main", "This page shows the past", "Averages over", "40 down")
	p.CheckAccessible()
	p.Go("?c=compute&s=by+name&" + during)
	p.WaitText(".figures", "120 40 down")
	p.WaitText(firstTile, "node121", "Down")
	p.Go(fmt.Sprintf("?c=compute&host_regex=node(058|121)&cs=%d&ce=%d", lost-3600, lost+3600))
	p.WaitText(".figures", "160 CPU busy")
	p.WaitText(firstTile, "node121", "Was down 2")
	p.WaitCount(".tile.troubled", 0)
	p.CheckAccessible()
}

func linksKeepTheirTimes(t *testing.T, p *browser.Page) {
	p.Travel("Asia/Tokyo")
	p.Go("?c=web&cs=01/02/2020+15:30&ce=01/02/2020+16:00") // the server is in UTC
	p.WaitText(".range-picker", "3 Jan 2020 00:30 – 01:00")

	apply := func(from, to string) {
		p.Click("button", "Custom range")
		p.Fill("[name=cs]", from)
		p.Fill("[name=ce]", to)
		p.Press(kb.Enter)
	}
	apply("00:00", "00:30")
	p.WaitText(".range-picker", "00:00 – 00:30")
	if start, _ := strconv.Atoi(p.Param("cs")); start%86400 != 15*3600 {
		t.Errorf("midnight in Tokyo is cs=%s", p.Param("cs"))
	}
	apply("-1.5h", "-1h")
	p.WaitParam("ce", "-1h")
	p.Click("button", "Custom range")
	p.WaitFor(`document.querySelector("[name=ce]")?.value === "-1h"`)

	p.Go("?c=web&tz=Asia/Tokio")
	p.WaitText("main", "“Asia/Tokio” is not a time zone")
}

func downloadHoldsTheGraph(t *testing.T, p *browser.Page) {
	p.Travel("Asia/Tokyo")
	end := time.Now().Add(-time.Hour).Truncate(time.Hour)
	p.Go(fmt.Sprintf("?c=web&h=web01&cs=%d&ce=%d", end.Add(-9*time.Hour).Unix(), end.Unix()))
	p.Click(".legend button", "1-min")
	p.WaitParam("only.load_report", "1-min")
	p.Go(browser.Eval[string](p, "location.search"))
	p.WaitCount(".legend [aria-pressed=false]", 2)
	shown, _ := strconv.ParseFloat(p.Text(".reports .legend [aria-pressed=true] b:first-of-type")[:3], 64)

	p.Click("button", "More for Load")
	rows, err := csv.NewReader(strings.NewReader(browser.Eval[string](p, `fetch(document.querySelector(".menu a[download]").href).then(r => r.text())`))).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatal(rows, err)
	}
	last := rows[len(rows)-1]
	value, _ := strconv.ParseFloat(last[1], 64)
	// Nine hours in about 240 rows, each a whole number of the minutes that history gives.
	if len(rows) != 1+180 || len(last) != 2 || last[0] != end.In(time.FixedZone("", 9*3600)).Format(time.RFC3339) || math.Abs(value-shown) > 0.11 {
		t.Errorf("%d rows, from %q to %q; the legend has %v", len(rows), rows[0], last, shown)
	}
}

func TestLongNamesShowWhereTheyDiffer(t *testing.T) {
	chromium := browser.Start(t)
	_, site := startGmetad(t, "", func() string {
		var hosts []string
		for i := range 30 {
			hosts = append(hosts, hostXML(fmt.Sprintf("production-europe-west-compute-worker-%03d.cluster.example.org", i), "", 0, load(i)))
		}
		return clusterXML("c", hosts...)
	})
	p := chromium.Open(t, site)
	p.WaitText("main", "30 hosts")
	p.Go("?c=c&s=by+name")
	p.WaitCount(".heatmap", 1)
	// The number is drawn whole, inside its box.
	const visible = `selector => { const names = [...document.querySelectorAll(selector)]
		return names.length > 0 && names.every(name => { const part = name.children[1].getBoundingClientRect(), box = name.getBoundingClientRect()
			return /\d{3}$/.test(name.children[1].textContent) && part.width > 20 && part.right <= box.right + 1 }) }`
	p.WaitFor(browser.Call(visible, ".tile .name"))
	p.WaitFor(browser.Call(visible, ".heatmap-names .name"))
	// Each label is level with the middle of its host's row.
	p.WaitFor(`[...document.querySelectorAll(".heatmap-names .name")].every(name => {
		const label = name.getBoundingClientRect(), cells = document.querySelector(".heatmap-cells").getBoundingClientRect()
		return Math.abs((label.top + label.height / 2 - cells.top) / cells.height * 30 - 0.5 - name.textContent.match(/\d+/)[0]) < 0.2 })`)
}
