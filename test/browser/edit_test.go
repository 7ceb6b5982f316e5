package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

func logIn(p *browser.Page, password string) {
	p.Fill("[name=user]", "ann")
	p.Fill("[name=password]", password)
	p.Press(kb.Enter)
}

func views(_ *testing.T, p *browser.Page) {
	p.Click("button", "New view")
	p.WaitText("dialog", "Changes need a login")
	p.Click("dialog a", "Log in")
	p.Tolerate("status of 401")
	logIn(p, "guess")
	p.WaitText("[role=alert]", "password")
	logIn(p, "secret")
	p.WaitParam("vn", "GPUs")

	for _, title := range []string{"Memory", "Network"} {
		p.Go("?c=web&h=web05")
		p.Click("button", "More for "+title)
		p.Click(".menu button", "Save to a view")
		p.Fill("dialog [name=name]", "Shop")
		p.CheckAccessible()
		p.Press(kb.Enter)
		p.WaitText(".views", "Shop", title+" web05")
	}
	p.Click("button", "More for Network")
	p.Click(".menu button", "Move earlier")
	p.WaitText(".graph-card h3", "Network Memory")
	p.Click("button", "More for Memory")
	p.Click(".menu button", "Remove")
	p.WaitCount(".graph-card", 1)

	p.Tolerate("status of 409")
	p.Click("button", "Rename")
	p.Fill("dialog [name=name]", "GPUs"+kb.Enter)
	p.WaitText("dialog [role=alert]", "GPUs")
	p.Fill("dialog [name=name]", "Store")
	p.Fill("dialog [name=parent]", "Sales"+kb.Enter)
	p.WaitText(".view-list", "Sales Store")
	p.Click("button", "Delete")
	p.Click("dialog button", "Delete")
	p.WaitCount(".view-list a", 2)

	p.Click("button", "New view")
	p.Fill("dialog [name=name]", "Blank"+kb.Enter)
	p.WaitText("main", "This view has no graphs")

	p.Go("?page=explore&hreg=^oss&mreg=^load_one$")
	p.Click("button", "More for load_one")
	p.Click(".menu button", "Save to a view")
	p.Fill("dialog [name=name]", "Storage")
	p.Fill("dialog [name=title]", "Load of the servers")
	p.Press(kb.Enter)
	p.WaitText(".views .graph-card h3", "Load of the servers")

	p.Click("button", "Log out")
	p.WaitText(".top-bar", "Log in")
	p.WaitFor(`!document.querySelector("main").innerText.includes("Rename")`)
}

func wall(t *testing.T, p *browser.Page) {
	p.WaitText("h1", "On call")
	p.WaitText("h1", "GPUs")
	p.Choose("300")
	p.WaitText(".wall > header", "edge is unreachable, and")
	p.Click("button", "Pause")
	shown := p.Text("h1")
	p.Click("button", "Next")
	p.Settle()
	if p.Text("h1") == shown {
		t.Errorf("Next stayed on %s", shown)
	}
	if !browser.Eval[bool](p, `document.documentElement.scrollHeight <= innerHeight`) {
		t.Error("the wall display does not fit the screen")
	}
	p.Click("button", "Previous")
	p.Click("button", "Leave")
	p.WaitParam("vn", shown)
}

func events(t *testing.T, p *browser.Page) {
	p.WaitText(".events", "node058 went down", "40 hosts went down", "40 hosts rebooted", "Power work in rack 4")
	p.Click("button", "Reboots")
	p.WaitCount(".events li", 1)
	p.Click(".events a", "40 hosts rebooted")
	p.WaitText("main", "40 of 160 hosts")

	p.Go("?page=events")
	p.Click(".top-bar a", "Log in")
	logIn(p, "secret")
	p.Click("button", "Add an event")
	p.CheckAccessible()
	p.Fill("[name=summary]", "<b>Firmware</b>")
	p.Fill("[name=start]", "soon"+kb.Enter)
	p.WaitText("dialog [role=alert]", "“soon” is not a time")
	p.Fill("[name=start]", "-40 min")
	p.Fill("[name=end]", "-20 min")
	p.Fill("[name=host_regex]", "^oss"+kb.Enter)
	p.WaitText(".events li:first-child", "<b>Firmware</b> hosts matching ^oss 20 min")

	p.Go("?c=storage&h=oss01")
	p.Hover(firstGraph, 0.5, 0.5)
	p.WaitText(".tooltip", "<b>Firmware</b>")
	p.Go("?c=web&h=web01")
	if marks := p.Count(".mark"); marks != 0 {
		t.Errorf("an event on ^oss gave web01 %d marks", marks)
	}

	p.Go("?page=events&filter=firmware")
	p.Click(".events button", "Edit")
	p.Fill("[name=summary]", "Firmware 2"+kb.Enter)
	p.WaitText(".events", "Firmware 2 hosts matching ^oss 20 min")
	p.Click(".events button", "Delete")
	p.Click("dialog button", "Delete")
	p.WaitText("main", "No event matches")

	p.Go("?page=events")
	p.Click("button", "Add an event")
	p.Fill("[name=summary]", "Just now"+kb.Enter)
	p.WaitCount("dialog", 0)
	p.Settle()
	if first := p.Text(".events li:first-child"); !strings.Contains(first, "Just now") {
		t.Errorf("after adding an event, the list begins with %q", first)
	}
}
