package browser

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

const firstGraph = ".reports .time-surface"

// checkSpan checks the fixed range in the address: how long ago it starts, roughly, and how long it is.
func checkSpan(t *testing.T, p *browser.Page, ago, length time.Duration) {
	t.Helper()
	p.WaitFor(`/cs=\d+/.test(location.search)`)
	start, _ := strconv.ParseFloat(p.Param("cs"), 64)
	end, _ := strconv.ParseFloat(p.Param("ce"), 64)
	if math.Abs(float64(time.Now().Unix())-start-ago.Seconds()) > 180 || math.Abs(end-start-length.Seconds()) > 40 {
		t.Errorf("the range is %.0f s from %.0f at %d; want %v from %v ago", end-start, start, time.Now().Unix(), length, ago)
	}
}

func ranges(t *testing.T, p *browser.Page) {
	p.Click(".range-picker button", "4h")
	p.WaitParam("r", "4hr")
	p.Click(".tile a", "web")
	p.WaitText(".range-picker [aria-pressed=true]", "4h")
	p.Click("button", "Earlier")
	checkSpan(t, p, 6*time.Hour, 4*time.Hour)
	p.WaitCount(".live", 0)
	p.Click("button", "Zoom out")
	p.Click("button", "Zoom out")
	p.WaitText(".range-picker", "Live", "Last 16 h")

	p.Click("button", "Custom range")
	p.CheckAccessible()
	p.Fill("[name=cs]", "the other day")
	p.Press(kb.Enter)
	p.WaitText("[role=alert]", "“the other day” is not a time")
	p.Fill("[name=cs]", "2020-03-04 09:00")
	p.Fill("[name=ce]", "2020-03-04 10:30")
	p.Choose("Asia/Tokyo")
	p.Click("button", "Apply")
	p.WaitParam("cs", fmt.Sprint(time.Date(2020, 3, 4, 0, 0, 0, 0, time.UTC).Unix()))
	p.WaitText(".range-picker", "4 Mar 2020 09:00 – 10:30 Asia/Tokyo")
	p.WaitText(".uptime .time-axis", "09:30")

	p.Go("?cs=2&ce=1")
	p.WaitText(".notice", "must start before it ends")
}

func graphGestures(t *testing.T, p *browser.Page) {
	legend, height := p.Text(".reports .legend"), `document.querySelector(".reports").offsetHeight`
	before := browser.Eval[int](p, height)
	p.Hover(firstGraph, 0.25, 0.5)
	p.WaitText(".tooltip", "Nodes 48", "CPUs 768")
	p.WaitCount(".time-cursor[hidden]", 0)
	places := browser.Eval[[]float64](p, `[...document.querySelectorAll(".time-cursor")].map(c => parseFloat(c.style.left))`)
	for _, place := range places {
		if math.Abs(place-25) > 1 || len(places) < 10 {
			t.Fatalf("the cursors are at %v%%; want many, all at 25", places)
		}
	}
	if p.Text(".reports .legend") == legend || browser.Eval[int](p, height) != before {
		t.Error("under the cursor, the legends should change their values and keep their size")
	}

	p.Click(".legend button", "Procs")
	p.WaitCount(".legend [aria-pressed=false]", 3)
	p.Click(".legend button", "Procs")
	p.WaitCount(".legend [aria-pressed=false]", 0)

	p.Drag(firstGraph, 0.75, 0.25)
	checkSpan(t, p, 45*time.Minute, 30*time.Minute)
	p.Back()
	p.WaitText(".range-picker [aria-pressed=true]", "1h")
	p.Drag(".tile .time-surface", 0, 0.5)
	checkSpan(t, p, time.Hour, 30*time.Minute)
}

func graphKeys(t *testing.T, p *browser.Page) {
	p.Focus(".heatmap .time-surface")
	p.Press(kb.Home)
	p.WaitText(".tooltip", "web")
	for range 15 {
		p.Press(kb.ArrowRight, kb.ModifierShift)
		p.Settle()
	}
	p.Press(kb.Enter)
	checkSpan(t, p, 2*time.Hour, 30*time.Minute)
	p.Settle()
	p.Press("+")
	p.Settle()
	checkSpan(t, p, 112*time.Minute, 15*time.Minute)
}

func graphMenu(t *testing.T, p *browser.Page) {
	p.Click("button", "More for Network")
	p.CheckAccessible()
	for format, want := range map[string]string{"CSV": "In (B/s),Out (B/s)", "JSON": `"label":"In"`, "PNG": "PNG"} {
		got := browser.Eval[string](p, browser.Call(`format => fetch([...document.querySelectorAll(".menu a[download]")]
			.find(a => a.innerText.includes(format)).href).then(r => r.text()).then(text => text.slice(0, 600))`, format))
		if !strings.Contains(got, want) {
			t.Errorf("the %s download begins %q", format, got)
		}
	}
	p.Press(kb.Escape)
	p.WaitFor(`!document.querySelector(".menu") && document.activeElement.ariaLabel === "More for Network"`)

	p.Click("button", "More for Network")
	p.Click(".menu a", "previous period")
	p.WaitText("h1", "Network")
	p.WaitText(".series-table", "In (previous)")
	p.Click(".periods a", "Last day")
	p.WaitText(".range-picker [aria-pressed=true]", "1d")
}

// node058 died 47 minutes before the story's end, which is 61% of the way through two hours.
func whatChanged(_ *testing.T, p *browser.Page) {
	p.Drag(firstGraph, 0.5, 0.85, kb.ModifierShift)
	p.WaitText("h1", "What changed?")
	p.WaitText("main", "node058 went down", "node058 load_one compute · One Minute Load Average Stopped reporting")
	p.Click("button", "Whole grid")
	p.WaitText(".changes", "edge")
	p.Click(".changes a", "node058")
	p.WaitText("h1", "node058")

	p.Go("?c=compute&r=2hr")
	p.Drag(firstGraph, 0.5, 0.85)
	p.Click(".range-picker a", "What changed?")
	p.WaitText(".changes", "node058")
}

func peaks(t *testing.T, p *browser.Page) {
	const menu = ".graph-card header button"
	p.Click(menu, "")
	p.Click(".menu button", "Show peaks")
	p.WaitParam("peaks", "1")
	p.Settle()
	p.Hover(".graph-card .time-surface", 0.9, 0.5)
	p.WaitText(".tooltip .readout", " to ")
	p.Click(menu, "")
	if address := browser.Eval[string](p, `document.querySelector(".menu a[download]").href`); !strings.Contains(address, "peaks=1") {
		t.Errorf("a download lacks the peaks: %s", address)
	}
	p.Click(".menu button", "Hide peaks")
	p.WaitParam("peaks", "")
}
