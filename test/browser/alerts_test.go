package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/testbed/browser"
)

const queueRules = `
groups:
  - name: queues
    interval: 2s
    rules:
      - alert: QueueLong
        expr: ganglia_queue > 100
        labels: {severity: critical}
        annotations: {summary: "<b>{{ $labels.host }}</b> has a long queue", description: "{{ $value }} jobs wait.", advice: Ask the scheduler.}
      - alert: LoadHigh
        expr: ganglia_load_one > 15
        for: 1h
`

// awaitText loads a page again until it has the text, which is quicker than its own refresh.
func awaitText(t *testing.T, p *browser.Page, address, text string) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		p.Go(address)
		if p.Settle(); !strings.Contains(p.Text("main"), text) {
			return fmt.Errorf("%s lacks %q: %s", address, text, p.Text("main"))
		}
		return nil
	})
}

func checkBothSizes(t *testing.T, p *browser.Page) {
	t.Helper()
	p.Settle()
	p.CheckAccessible()
	p.Resize(360, 740)
	p.Prefer("dark")
	p.Settle()
	p.CheckAccessible()
	if extra := browser.Eval[int](p, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); extra > 0 {
		t.Errorf("%s is %d pixels too wide for a phone", browser.Eval[string](p, "location.search"), extra)
	}
	p.Resize(1440, 900)
	p.Prefer("light")
}

func TestAlertPages(t *testing.T) {
	chat := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer chat.Close()
	settings := fmt.Sprintf("http_htpasswd %q\nalert_rules %q\nnotify_slack %s\nnotify_command false severity=critical",
		testbed.WriteFile(t, "htpasswd", htpasswd), testbed.WriteFile(t, "rules.yml", queueRules), chat.URL)
	rack := func() string {
		var hosts []string
		for i := 1; i <= 16; i++ {
			hosts = append(hosts, hostXML(fmt.Sprintf("n%02d", i), "", map[bool]int64{true: 200}[i <= 6], load(i)))
		}
		return clusterXML("compute", hosts...)
	}
	head := func() string {
		return clusterXML("login", hostXML("head", "", 0, load(1), metric{name: "queue", value: "250", units: "jobs"}.xml()))
	}
	_, site := startGmetad(t, settings, rack, head)
	p := browser.Start(t).Open(t, site+"?page=login")
	logIn(p, "secret")
	p.WaitText(".top-bar", "Log out")

	t.Log("what fires, everywhere")
	awaitText(t, p, "?page=alerts", "has a long queue")
	p.WaitText("[aria-label=Firing]", "<b>head</b> has a long queue", "6 hosts down compute n[01-06]")
	p.WaitText("[aria-label=Pending]", "LoadHigh")
	p.Click(".alert-text button", "long queue")
	p.WaitText(".alert-details", "250 jobs wait.", "Ask the scheduler.")
	checkBothSizes(t, p)
	p.Go("?")
	p.WaitText(".problems", "<b>head</b> has a long queue")
	p.WaitText(".source-cards", "login 1 alert")
	p.Go("?c=login&h=head")
	p.WaitText("[aria-label=Alerts]", "long queue")
	p.Go("?page=alerts&show=history&r=10m")
	p.WaitText("[aria-label=History]", "6 hosts down", "long queue")
	checkBothSizes(t, p)
	p.Go("?page=alerts&show=rules&rule=QueueLong&r=10m")
	p.WaitText("[aria-label='From rule files']", "1 firing", "1 pending", "What it watches")
	p.WaitCount(".alert-details canvas", 1)
	checkBothSizes(t, p)
	awaitText(t, p, "?page=alerts&show=sent", "Not delivered")
	p.WaitText("[aria-label=Receivers]", "OK Slack", "Failing command false Critical alerts")
	p.WaitText("[aria-label=Messages]", "6 hosts down in compute: n[01-06]")
	checkBothSizes(t, p)

	t.Log("silences")
	p.Go("?page=alerts")
	p.Click("button", "Silence 6 hosts down")
	p.Fill("[name=why]", "New <i>power</i> supplies")
	p.Fill("[name=for]", "a while"+kb.Enter)
	p.WaitText("dialog [role=alert]", "is not a length")
	checkBothSizes(t, p)
	p.Fill("[name=for]", "2h"+kb.Enter)
	p.WaitText("[aria-label=Silenced]", "6 hosts down")
	for _, start := range []string{"now", "+2 days"} {
		p.Click("button", "Add a silence")
		p.Fill("[name=why]", "Rack work")
		p.Fill("[name=hosts]", "n[01-08]")
		p.Fill("[name=start]", start+kb.Enter)
		p.WaitCount("dialog", 0)
	}
	p.WaitText("[aria-label=Silences]", "In force GanglionHostDown on n[01-06] in compute New <i>power</i> supplies · ann", "Planned n[01-08]")
	checkBothSizes(t, p)
	p.Go("?c=compute&h=n07")
	p.WaitText("main", "In maintenance until")
	p.Go("?c=compute")
	p.Focus(".host-map-cells")
	p.Press(kb.ArrowRight)
	p.WaitText(".tooltip", "n01", "Maintenance until", "Rack work")
	awaitText(t, p, "?page=health&r=5m", "Queue long")
	p.WaitText(".lanes-body", "Maintenance")
	checkBothSizes(t, p)
	p.Go("?page=alerts")
	for left := 2; left >= 0; left-- {
		p.Click("[aria-label=Silences] .link", "the silence of")
		p.Click("dialog .primary", "")
		p.WaitCount("[aria-label=Silences] > li", left)
	}
	p.WaitText("[aria-label=Firing]", "6 hosts down")

	t.Log("a rule from a graph")
	p.Go("?c=compute&h=n12&m=load_one")
	p.Click(".chosen-metric button", "More for")
	p.Click(".menu button", "Alert on this")
	p.Fill("[name=value]", "20")
	p.Fill("[name=for]", "0")
	p.WaitText("dialog", "It would not have fired")
	p.Fill("[name=value]", "10.5")
	p.WaitText("dialog", "It would have fired once")
	p.Choose("cluster")
	p.WaitText("dialog", "6 times", "on 6 hosts")
	checkBothSizes(t, p)
	p.Click("dialog button", "Save the rule")
	p.WaitText("[aria-label='Saved from graphs']", "load_one high", `{cluster="compute",metric=""} > 10.5`)
	p.Click("button", "Edit")
	p.Fill("[name=value]", "30"+kb.Enter)
	p.WaitText("[aria-label='Saved from graphs']", "> 30")
	p.Click("button", "Delete")
	p.Click("dialog button", "Delete")
	p.WaitCount("[aria-label='Saved from graphs']", 0)
}
