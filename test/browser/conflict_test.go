package browser

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/testbed/browser"
)

// editedSite is a gmetad with a login, an event and a view.
type editedSite struct {
	*testbed.Gmetad
	url, passwords string
}

func startEditedSite(t *testing.T, settings string) editedSite {
	dir, passwords := t.TempDir(), testbed.WriteFile(t, "htpasswd", htpasswd)
	for name, content := range map[string]string{
		"events.json": fmt.Sprintf(`[{"event_id": "e", "start_time": %d, "summary": "Firmware"}]`, time.Now().Unix()-60),
		"view_shop.json": `{"view_name": "shop", "items": [{"hostname": "one", "metric": "load_one", "title": "A"},
			{"hostname": "one", "metric": "load_one", "title": "B"}, {"hostname": "one", "metric": "load_one", "title": "C"}]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	gmetad, url := startGmetad(t, fmt.Sprintf("http_htpasswd %q\nweb_conf_dir %q\n%s", passwords, dir, settings),
		func() string { return clusterXML("farm", hostXML("one", "", 0, load(1))) })
	testbed.Eventually(t, time.Minute, func() error { return asRival(url, "GET", "graph?c=farm&h=one&m=load_one", "") })
	return editedSite{gmetad, url, passwords}
}

// asRival makes a request as someone at another desk.
func asRival(site, method, path, body string) error {
	request, err := http.NewRequest(method, site+"api/v1/"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth("ann", "secret")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return nil
}

func (s editedSite) rival(t *testing.T, method, path, body string) {
	t.Helper()
	if err := asRival(s.url, method, path, body); err != nil {
		t.Fatal(err)
	}
}

func (s editedSite) open(t *testing.T, chromium *browser.Browser, address string) *browser.Page {
	p := chromium.Open(t, s.url+"?page=login")
	p.Tolerate("status of 4")
	logIn(p, "secret")
	p.WaitText(".top-bar", "Log out")
	p.Go(address)
	return p
}

func waitValue(p *browser.Page, name, value string) {
	p.WaitFor(browser.Call(`(name, value) => document.querySelector("[name=" + name + "]")?.value === value`, name, value))
}

func eventConflicts(t *testing.T, chromium *browser.Browser) {
	site := startEditedSite(t, "")
	p := site.open(t, chromium, "?page=views")
	p.Click(".top-bar a", "Events")
	p.Click(".events button", "Edit")
	p.Fill("[name=summary]", "BIOS")
	p.Back()
	p.WaitText("dialog[open]", "not saved yet")
	p.WaitFor(`location.search === "?page=events"`)
	p.Fill("[name=summary]", "BIOS")
	p.ClickAt("main", 0.02, 0.5)
	p.Press(kb.Escape + kb.Escape + kb.Escape)
	p.WaitText("dialog[open]", "not saved yet")
	site.rival(t, "PUT", "event?id=e", `{"summary": "BMC", "description": "Rack 4"}`)
	p.Click("dialog button", "Save")
	p.WaitText("dialog", "Someone else has changed this event", "Theirs: BMC")
	waitValue(p, "summary", "BIOS")
	p.Click("dialog button", "Save")
	p.WaitText(".events", "BIOS", "Rack 4")

	p.Click(".events button", "Edit")
	site.rival(t, "DELETE", "event?id=e", "")
	p.Fill("[name=start]", "0830"+kb.Enter)
	p.WaitText("dialog [role=alert]", "Start: “0830” is not a time")
	p.Fill("[name=start]", "+2 hours")
	p.Fill("[name=host_regex]", "(x"+kb.Enter)
	p.WaitText("dialog [role=alert]", "deleted this event")
	p.Click("dialog button", "Save")
	p.WaitText("dialog [role=alert]", "Hosts matching: Error")
	p.Fill("[name=host_regex]", "one")
	p.Fill("[name=cluster]", "Farm"+kb.Enter)
	p.WaitCount("dialog", 0)
	p.WaitText("main", "Upcoming", "BIOS farm")
	p.Back()
	p.WaitText("h1", "Views")
}

func viewConflicts(t *testing.T, chromium *browser.Browser) {
	site := startEditedSite(t, "")
	p := site.open(t, chromium, "?page=views")
	p.Click("button", "More for A")
	p.Click(".menu button", "Move later")
	p.WaitText(".graph-card h3", "B A C")
	p.WaitFor(`document.activeElement.ariaLabel === "More for A"`)

	p.Click("button", "Delete")
	site.rival(t, "PATCH", "view?vn=shop", `{"items": [0, 1]}`)
	p.Click("dialog button", "Delete")
	p.WaitText("dialog [role=alert]", "it now has 2 graphs")
	p.Click("dialog button", "Cancel")

	p.Click("button", "Rename")
	p.Fill("dialog [name=name]", "a/b"+kb.Enter)
	p.WaitText("dialog [role=alert]", "Name: A view's name is")
	p.Fill("dialog [name=name]", "दुकान"+kb.Enter)
	p.WaitParam("vn", "दुकान")

	p.Go("?c=farm&h=one&m=load_one")
	p.Click("button", "More for load_one")
	p.Click(".menu button", "Save to a view")
	p.WaitCount("dialog option", 1)
	site.rival(t, "PATCH", "view?vn=दुकान", `{"name": "store"}`)
	p.Fill("dialog [name=name]", "दुकान"+kb.Enter)
	p.WaitText("dialog [role=alert]", "renamed or deleted")
	p.Fill("dialog [name=name]", "store"+kb.Enter)
	p.WaitCount(".views .graph-card", 3)
}

func loginsEnd(t *testing.T, chromium *browser.Browser) {
	site := startEditedSite(t, "http_require_login on")
	p := site.open(t, chromium, "?page=wall&vn=shop")
	p.WaitCount(".graph-card", 3)
	p.Tolerate("ERR_CONNECTION")
	site.Stop()
	site.Restart(t)
	site.AwaitPort(t, site.HTTP)
	p.Go("?page=events")

	p.Click("button", "Add an event")
	p.Fill("[name=summary]", "A long story")
	if err := os.WriteFile(site.passwords, []byte("ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=\n\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Press(kb.Enter)
	p.WaitText("dialog", "Log in again")
	p.CheckAccessible()
	p.Fill("[name=password]", "password"+kb.Enter)
	p.WaitText(".events", "A long story")
	p.WaitCount("dialog", 0)
}

func privateCluster(t *testing.T, chromium *browser.Browser) {
	p := startEditedSite(t, "http_private_cluster farm ann").open(t, chromium, "?c=farm&h=one")
	p.WaitText("main", "192.0.2.1")
	p.Click("button", "Log out")
	p.WaitText(".top-bar", "Private clusters hidden")
	p.WaitText("main", "has no host")
}

func pastAndStopped(t *testing.T, chromium *browser.Browser) {
	_, site := startGmetad(t, "", func() string {
		return clusterXML("farm", hostXML("dead", "", 7*3600, load(1)), hostXML("stuck", "", 0, metric{name: "load_one", value: "1", age: 900}.xml()),
			hostXML("well", "", 0, load(1), metric{name: "raid", value: "rebuilding", kind: "string"}.xml()))
	})
	p := chromium.Open(t, site)
	p.Tolerate("status of 404")
	awaitGrid(t, p, 1)
	p.Go("?c=farm&h=DEAD")
	p.WaitText(".notice", "This host is down", "7 h", "The graphs show what led up to it")
	p.Click("a", "farm")
	p.WaitParam("cs", "")
	p.Go("?c=farm&h=stuck")
	p.WaitText(".notice", "No values since", "15 min")
	p.Go("?page=search&q=farm+stuck+load")
	p.WaitText("[role=option]", "Stopped at")
	p.Go("?page=search&q=raid")
	p.Click("[role=option]", "rebuilding")
	p.WaitText(".chosen-metric", "raid rebuilding")
}
