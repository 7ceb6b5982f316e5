package browser

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

func expressions(_ *testing.T, p *browser.Page) {
	const field = "textarea[name=expr]"
	holds := func(text string) { p.WaitFor("document.querySelector('" + field + "').value === `" + text + "`") }
	p.Click("button", "Expression")
	p.Focus(field)
	p.Press("max_over")
	p.WaitText("[role=listbox]", "max_over_time")
	p.Press(kb.Tab + "load_")
	p.WaitText("[role=listbox]", "ganglia_load_five", "ganglia_load_one")
	p.CheckAccessible()
	p.Click("[role=option]", "ganglia_load_one")
	p.Press(`{cluster="stor`)
	p.WaitText("[role=listbox]", "storage")
	p.Press(kb.ArrowDown + kb.Enter)
	holds(`max_over_time(ganglia_load_one{cluster="storage`)

	p.Press(`"}[5x])` + kb.Enter)
	p.WaitText(".expression-fault", "bad number or duration")
	p.WaitText(".expression-fault mark", "5")
	p.WaitCount(".graph-card", 0)
	p.CheckAccessible()

	p.Press(kb.Backspace + kb.Backspace + kb.Backspace + "m])" + kb.Enter)
	p.WaitCount(".series-table tbody tr", 12)
	p.WaitCount(".expression-fault", 0)
	p.Click(".series-table a", "oss03")
	p.WaitText("h1", "oss03")
	p.Back()
	holds(`max_over_time(ganglia_load_one{cluster="storage"}[5m])`)

	p.Click(".graph-card button", "More for")
	p.Click("a", "Enlarge, with all periods")
	p.WaitText("main", "Last year", "oss03")
	p.Click(".graph-card button", "More for")
	p.Click("a", "Open in Explore")
	holds(`max_over_time(ganglia_load_one{cluster="storage"}[5m])`)
}
