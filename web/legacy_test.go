package web

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

// The values and wording that agree with stock are compared with stock itself in test/web.

func TestBookmarksLeadToOurPages(t *testing.T) {
	s := newTestSite(t)
	for from, to := range map[string]string{
		"/index.php?c=web&h=a&r=day":                                      "./?c=web&h=a&r=day",
		"/graph_all_periods.php?c=web&g=cpu_report":                       "./?page=periods&c=web&g=cpu_report",
		"/autorotation.php?view_name=a+b&timeout=9":                       "./?page=wall&view_name=a+b&timeout=9&vn=a+b",
		"/graph_all_periods.php?mreg[]=a&vl=%&x=undefined&n=1&gtype=area": "./?page=periods&mreg[]=a&vl=%25&n=1",
		"/events.php": "./?page=events",
	} {
		if got := s.do("GET " + from).status(302).Header().Get("Location"); got != to {
			t.Errorf("%s leads to %s", from, got)
		}
	}
}

func (a testAnswer) image() image.Image {
	a.t.Helper()
	decoded, err := png.Decode(a.Body)
	if err != nil {
		a.t.Fatalf("%s: %v", a.request, err)
	}
	return decoded
}

func TestADeadHostsGraphShowsItsPastAndThenAGap(t *testing.T) {
	picture := newTestSite(t).get("/graph.php?c=web&h=dead&m=load_one&x=4&event=hide&l=515151").image()
	// The plot spans 58 to 458 across and 30 to 130 down, and the value 2 lies half way up.
	white := color.RGBA{255, 255, 255, 255}
	for _, c := range []struct {
		x, y   int
		filled bool
	}{{150, 125, true}, {150, 90, true}, {150, 70, false}, {270, 125, false}, {450, 125, false}} {
		if got := picture.At(c.x, c.y); (got != white) != c.filled {
			t.Errorf("at %d, %d the colour is %v", c.x, c.y, got)
		}
	}
	if got := picture.At(1, 1); got != (color.RGBA{0xc5, 0xc5, 0xc5, 255}) {
		t.Errorf("the background is %v", got)
	}
}

func TestGraphsAsStocksPagesAskForThem(t *testing.T) {
	s := newTestSite(t)
	for _, query := range []string{
		"graph.php?z=small&c=web&h=a&l=e2ecff&v=0.1&x=0&n=0&su=1&d=0&r=hour&st=1&m=load_one&jr=&js=&cs=&ce=",
		"graph.php?r=job&jr=-600&js=1799999500&c=web&g=cpu_report&z=unheard", "graph.php?G=child&r=whenever&g=load_report&me=site",
		"graph.php?c=web&m=load_one&trend=1&trendrange=1&trendhistory=1", "stacked.php?c=web&m=load_one&host_regex=",
		"graph.php?aggregate=1&c=lost&hreg%5B0%5D=a&mreg%5B0%5D=load&gtype=line&glegend=hide&cs=01%2F15%2F2027+07%3A00&ce=now",
	} {
		s.get("/" + query).image()
	}
	s.do("GET /graph.php?g=absent_report").status(404).image()
	s.do("GET /graph.php?c=web&m=absent&json").status(404)
	s.do("GET /graph.php?c=web&m=load_one&cs=someday").status(400).has("parameter", `"cs"`)
	s.get("/graph.php?c=web&h=a&m=load_one&image_format=svg").says("a went down", "a rebooted")
}

func TestADeadHostIsNeverOK(t *testing.T) {
	s := newTestSite(t)
	for _, check := range []string{
		"check_metric.php?host=%s&metric_name=load_one&operator=more&critical_value=99",
		"check_heartbeat.php?host=%s&threshold=999999",
		"check_multiple_metrics.php?host=%s&checks=load_one,more,99",
		"check_multiple_metrics_warn.php?host=%s&checks=load_one,more,98,more,99",
		"check_host_regex.php?hreg=^(b|%s)$&checks=load_one,more,99&ignore_unknowns=1",
		"check_metric_regex.php?hreg=^(b|%s)$&checks=load,more,99",
		"check_value_same_everywhere.php?hreg=^(b|%s)$&checks=os_name",
	} {
		for host, fine := range map[string]bool{"a": true, "dead": false, "far": false} {
			if line := s.get("/nagios/" + fmt.Sprintf(check, host)).Body.String(); (line[:2] == "OK") != fine {
				t.Errorf("%s for %s says %s", check, host, line)
			}
		}
	}
	s.get("/nagios/check_heartbeat.php?host=dead").says("CRITICAL|dead is down: last beacon received 0 days, 0:30:00")
	s.get("/nagios/check_for_stuck_gmonds.php").says("CRITICAL|Restart req'd on stuck gmonds => stuck")
	s.get("/nagios/check_for_stuck_gmonds.php?ignore_host_reg=stuck").says("WARNING|", "far,dead")
}

func TestAValueThatHasStoppedIsNeverOK(t *testing.T) {
	s := newTestSite(t)
	for _, check := range []string{
		"check_metric.php?host=stuck&metric_name=load_one&operator=more&critical_value=99",
		"check_multiple_metrics.php?host=stuck&checks=load_one,more,99",
		"check_multiple_metrics_warn.php?host=stuck&checks=load_one,more,98,more,99:os_name,equal,x,equal,y",
		"check_host_regex.php?hreg=^(b|stuck)$&checks=load_one,more,99&ignore_unknowns=1",
		"check_host_regex.php?hreg=^(b|stuck)$&checks=load_one,totalmore,99",
		"check_metric_regex.php?hreg=^(b|stuck)$&checks=load,more,99",
		"check_value_same_everywhere.php?hreg=^(a|stuck)$&checks=load_one",
	} {
		if line := s.get("/nagios/" + check).Body.String(); line[:2] == "OK" || !strings.Contains(line, "load_one has not been sent since") {
			t.Errorf("%s says %s", check, line)
		}
	}
}

func TestNagiosChecksOfNothingAreNotOK(t *testing.T) {
	s := newTestSite(t)
	s.get("/nagios/check_host_regex.php?hreg=^[ab]$&checks=load_one,totalless,3").says(`OK!# Services OK = 1 ; OK "^[ab]$" Total of load_one = 4`)
	s.get("/nagios/check_host_regex.php?hreg=none&checks=load_one,more,9").says("UNKNOWN!")
	s.get("/nagios/check_metric_regex.php?hreg=^a$&checks=none,more,9").says("UNKNOWN|")
	s.do("GET /nagios/check_metric.php?host=a&metric_name=load_one&operator=above&critical_value=1").status(400).says("UNKNOWN|parameter operator")
}

func TestScriptsEditThroughTheOldAPI(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	ask := func(query string) testAnswer { return s.do("GET /api/"+query, annLogin).status(200) }
	ask("views.php?action=create_view&view_name=my+view").has("status", `"ok"`)
	ask("views.php?action=create_view&view_name=my+view").has("status", `"error"`)
	ask("views.php?action=add_to_view&view_name=my+view&type=metric&host_name=a&metric_name=load_one")
	ask("views.php?action=add_to_view&view_name=my+view&aggregate=1&hreg[]=a&mreg[]=load&gtype=stack")
	s.get("/api/v1/view?vn=my+view").has("graphs.*.query", `["c=web&h=a&m=load_one", "gtype=stack&hreg=a&mreg=load"]`)

	id := ask("events.php?action=add&start_time=now&summary=Deploy&host_regex=web").at("event_id")
	ask(fmt.Sprint("events.php?action=edit&end_time=1800000060&event_id=", id))
	ask("events.php?action=list").has("*.summary", `["Deploy"]`).has("0.end_time", `1800000060`)
	s.get("/get_overlay_events.php?start=1800000061&end=1800000099").has("", `[]`)
	ask(fmt.Sprint("events.php?action=remove&event_id=", id))
	ask("events.php?action=list").has("", `[]`)
	s.do("GET /api/events.php?action=add&summary=x&start_time=someday", annLogin).status(400).says("start_time")
	ask("host.php?action=get&c=web&h=retired").has("message.graph.4.graph_url", `"graph.php?c=web&h=retired&m=mem_free&r=hour&z=default"`)
}

func TestWhatStockIgnoresIsIgnored(t *testing.T) {
	s := newTestSite(t)
	for _, extra := range []string{"vl=%", "title=100%+of+%zz", "x=undefined&n=NaN&warn=high", "width=auto&height=100%", "width=9000.5", "lw=thick&ts=undefined&image_format=gif"} {
		s.get("/graph.php?c=web&h=a&m=load_one&" + extra).image()
		s.get("/stacked.php?c=web&m=load_one&" + extra).image()
	}
	s.get("/graph.php?c=web&h=a&m=load_one&image_format=svg&title=5%+of%20it").says("5% of it")
	s.get("/graph.php?aggregate=1&hl=a|web,B|web&mreg[]=%5Eload_one%24&json=1").has("*.datapoints.0.0", `[1, 3]`)
	s.get("/graph.php?mem_free&hreg[]=^b$&r=hour&json=1").has("*.datapoints.0.0", `[2048]`)
}

func TestOldURLsDoNotHideAFailedRead(t *testing.T) {
	s := newTestSite(t)
	s.history.err = &model.UnreadableError{Indexes: []int{0}, Cause: errors.New("too many open files")}
	s.do("GET /graph.php?c=web&h=a&m=load_one").status(503).image()
	s.do("GET /stacked.php?c=web&m=load_one").status(503)
	for _, query := range []string{"graph.php?c=web&h=a&m=load_one&image_format=svg", "graph.php?c=web&g=load_report&csv=1"} {
		s.do("GET /" + query).status(503).says("history cannot be read")
	}
}

func TestScriptsAreNotGivenAStoppedValue(t *testing.T) {
	s := newTestSite(t)
	metrics := s.grid.Cluster("web").Host("b").Metrics
	metrics[slices.IndexFunc(metrics, func(m model.Metric) bool { return m.Name == "load_one" })].Stale = true
	s.get("/api/metrics.php?host=b&metric_name=load_one").has("status", `"error"`).says("stopped at 2027-01-15T07:59:55Z")
	s.get("/api/v1/host?c=web&h=b").has("metrics.1.name", `"load_one"`).has("metrics.1.stale", `true`).has("metrics.0.stale", `null`)
}
