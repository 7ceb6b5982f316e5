package browser

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/testbed/browser"
)

// TestGmetad gives each case a gmetad of its own, which polls the XML that the case writes.
func TestGmetad(t *testing.T) {
	chromium := browser.Start(t)
	for name, run := range map[string]func(*testing.T, *browser.Browser){
		"hostile names stay text":        hostileNames,
		"states differ":                  statesDiffer,
		"pages follow the grid":          pagesFollow,
		"an empty site says what to do":  emptySite,
		"reading can need a login":       loginToRead,
		"two people edit one event":      eventConflicts,
		"two people edit one view":       viewConflicts,
		"a login ends":                   loginsEnd,
		"a private cluster":              privateCluster,
		"what has stopped says when":     pastAndStopped,
		"a huge cluster and a huge host": hugeShapes,
		"labels share a graph":           labelsShareAGraph,
	} {
		t.Run(name, func(t *testing.T) { run(t, chromium) })
	}
}

// awaitGrid reloads the grid page until gmetad's first polls show on it.
func awaitGrid(t *testing.T, p *browser.Page, clusters int) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		if p.Go("?"); p.Count(".source-card") != clusters {
			return fmt.Errorf("the grid page says %q", p.Text("main"))
		}
		return nil
	})
}

func hostileNames(t *testing.T, chromium *browser.Browser) {
	const markup = `"'><img src=x onerror=alert(1)>&amp;#?=+%`
	cluster, host, name := "c"+markup, "h"+markup+strings.Repeat("w", 120), "m"+markup
	_, site := startGmetad(t, "", func() string {
		return clusterXML(cluster, hostXML("__proto__", "constructor", 900, load(1)), hostXML(host, markup, 0, load(1),
			metric{name: name, value: "7", units: markup, group: markup, title: markup}.xml(),
			metric{name: "note", value: markup, kind: "string"}.xml()))
	})
	p := chromium.Open(t, site)
	check := func(texts ...string) {
		t.Helper()
		p.WaitText("body", texts...)
		p.Settle()
		if p.Count("img:not([src$='logo.svg']), [onerror], a[href^='javascript']") > 0 {
			t.Errorf("a name became markup on %q", p.Text("h1"))
		}
		if browser.Eval[bool](p, `document.documentElement.scrollWidth > innerWidth`) {
			t.Errorf("a long name widens %q", p.Text("h1"))
		}
	}
	p.Resize(400, 2400)
	awaitGrid(t, p, 1)
	check(cluster, "__proto__ is down")
	p.Click(".source-card a", "")
	check(cluster, host, "__proto__")
	p.Click(".metric-picker", "")
	p.Click("[role=option]", name)
	check(markup + " by host")
	p.Click(".tile a", host)
	check(host, name, "note "+markup)
	p.Click(".virtual-grid h3 a", name)
	check("All periods")
	p.Go("?page=explore&split=metric&mreg=onerror")
	check(name, host)
	p.Go("?page=search&q=onerror")
	check(cluster, host, name)
	p.Go("?page=" + url.QueryEscape(markup) + "&tz=" + url.QueryEscape(markup))
	check(markup)
}

func statesDiffer(t *testing.T, chromium *browser.Browser) {
	var vanished atomic.Bool
	_, site := startGmetad(t, "", func() string {
		return clusterXML("farm", hostXML("well", "", 0, load(1)), hostXML("dead", "", 600, load(1)),
			hostXML("stuck", "", 0, metric{name: "load_one", value: "1", age: 900}.xml()))
	}, func() string {
		if vanished.Load() {
			return ""
		}
		return clusterXML("far", hostXML("remote", "", 0, load(1)))
	})
	p := chromium.Open(t, site)
	awaitGrid(t, p, 2)
	vanished.Store(true)
	p.WaitText(".problems", "Unreachable far", "Down dead is down", "Stale stuck is sending heartbeats but no metrics")
	for _, look := range []string{"innerHTML", "computedStyleMap().get('fill').toString()"} {
		if looks := browser.Eval[int](p, `new Set([...document.querySelectorAll(".problems .state-icon")].map(i => i.`+look+`)).size`); looks != 3 {
			t.Errorf("three states have %d kinds of %s", looks, look)
		}
	}
	p.Go("?c=farm")
	p.WaitText(".tile a, .tile .state", "dead Down 10 min stuck Stale well")
	p.Go("?c=far&h=remote")
	p.WaitText("main", "may be up or down")
}

func pagesFollow(t *testing.T, chromium *browser.Browser) {
	var later atomic.Bool
	gmetad, site := startGmetad(t, "", func() string {
		if later.Load() {
			return clusterXML("farm", hostXML("one", "", 0, load(2), metric{name: "queue", value: "1536", units: "KB"}.xml()))
		}
		return clusterXML("farm", hostXML("one", "", 0, load(2)))
	})
	p := chromium.Open(t, site)
	awaitGrid(t, p, 1)
	p.WaitText("main", "No problems")
	p.Go("?c=farm&h=one&cs=-5m")
	later.Store(true)
	p.WaitText(".virtual-grid", "queue 1.5 MiB")

	p.Tolerate("ERR_CONNECTION")
	gmetad.Stop()
	p.WaitText("main", "gmetad is not answering", "queue 1.5 MiB")
	p.WaitCount(".live", 0)
	gmetad.Restart(t)
	p.WaitCount(".toast", 0)
}

func emptySite(t *testing.T, chromium *browser.Browser) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "view_torn.json"), []byte(`{"view_name": "to`), 0o600); err != nil {
		t.Fatal(err)
	}
	_, site := startGmetad(t, fmt.Sprintf("web_conf_dir %q\ndata_source \"absent\" 2 %s", dir, testbed.Loopback(testbed.FreePort(t))))
	p := chromium.Open(t, site)
	p.WaitText("main", "absent is unreachable", "No cluster has reported yet")
	p.Go("?page=views")
	p.WaitText("main", "view_torn.json could not be used", "No views yet")
	p.Click("button", "New view")
	p.WaitText("dialog", "read-only", "http_htpasswd")
	for page, text := range map[string]string{
		"events": "No events in this range", "changes": "Nothing stands out", "wall": "No views to show",
		"status": "never", "periods": "No graph chosen", "explore&mreg=x": "No host matches",
	} {
		p.Go("?page=" + page)
		p.WaitText("main", text)
	}
}

func loginToRead(t *testing.T, chromium *browser.Browser) {
	settings := fmt.Sprintf("http_require_login on\nhttp_htpasswd %q", testbed.WriteFile(t, "htpasswd", htpasswd))
	_, site := startGmetad(t, settings, func() string { return clusterXML("farm", hostXML("private", "", 0, load(1))) })
	p := chromium.Open(t, site+"?page=status")
	p.Tolerate("status of 401")
	p.WaitText("main", "This site needs a login")
	logIn(p, "secret")
	p.WaitText("main", "source0")
	p.Click("button", "Log out")
	p.WaitText("main", "This site needs a login")
}

func hugeShapes(t *testing.T, chromium *browser.Browser) {
	hosts, metrics := make([]string, 20_000), make([]string, 5000)
	for i := range hosts {
		hosts[i] = hostXML(fmt.Sprint("n", i), fmt.Sprintf("%d,%d,0", i/40, i%40), 0, load(i))
	}
	for i := range metrics {
		metrics[i] = metric{name: fmt.Sprint("table", i), value: "1", group: fmt.Sprint("region", i/5)}.xml()
	}
	_, site := startGmetad(t, "write_rrds off",
		func() string { return clusterXML("many", hosts...) },
		func() string { return clusterXML("deep", hostXML("db", "", 0, metrics...)) })
	p := chromium.Open(t, site)
	p.Tolerate("status of 503")
	awaitGrid(t, p, 2)
	checkLight := func(last string) {
		t.Helper()
		p.Press(kb.End)
		p.WaitText(".virtual-grid", last)
		if elements := p.Count("*"); elements > 3000 {
			t.Errorf("%s takes %d elements", p.Text("h1"), elements)
		}
	}
	p.Go("?c=many&s=by+name")
	checkLight("n19999")
	p.Go("?c=deep&h=db")
	checkLight("table4999")
	p.Fill("[aria-label='Filter metrics']", "table1234")
	p.WaitCount(".virtual-grid .graph-card", 1)
}
