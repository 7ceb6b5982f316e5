package health

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/health/timeline"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/testbed/browser"
	"github.com/ganglion/ganglion/web"
	"github.com/ganglion/ganglion/web/ui"
)

func clockText(second int64) string { return time.Unix(second, 0).UTC().Format(time.TimeOnly) }

// checkPage looks at each scene of the real night as an operator would.
func (s *site) checkPage(start int64, scenes []scene, gap int64) {
	address := fmt.Sprintf("?page=health&cs=%d&ce=%d", start-5, time.Now().Unix())
	page := browser.Start(s).Open(s, "http://"+s.gmetad.HTTP+"/"+address)
	page.WaitText(".health-now", "None. All 3 verdicts are OK.")
	page.WaitText(".health-incidents", "etcd was unavailable for", "zookeeper was unavailable for", "etcd elected", "zookeeper elected")
	page.WaitText(".lane-label", "prod", "etcd", "zookeeper", "Leader")
	page.CheckAccessible()
	for _, want := range scenes {
		page.Go(fmt.Sprint(address, "&at=", want.time))
		card := fmt.Sprintf(`.moment article[aria-label="prod %s"]`, want.Instance)
		page.WaitText(card, want.Reason)
		page.WaitText(card+" .sides", map[bool]string{false: "Has quorum", true: "No quorum"}[want.State == "unavailable"])
		leader := browser.Eval[string](page, fmt.Sprintf("document.querySelector('%s td:has(.leader)')?.title.split(':')[0] ?? ''", card))
		if state := page.Text(card + " header .state"); !strings.EqualFold(state, want.State) || leader != want.Leader {
			s.Errorf("%s: the page shows %s as %s under %q, want %+v", want.name, want.Instance, state, leader, want.group)
		}
	}
	page.Go(fmt.Sprint(address, "&at=", gap))
	page.WaitText(".health-now", "prod etcd", "Unknown: gmetad was not running")
}

func newCluster(name string, now int64) *model.Cluster {
	return &model.Cluster{Name: name, Origin: model.Origin{Step: 15, Polled: now, Reachable: true}}
}

// sayer returns a function by which a host sends a fact about a system.
func sayer(host *model.Host, instance string, now int64) func(fact string, value any) {
	return func(fact string, value any) {
		host.Metrics = append(host.Metrics, model.Metric{Descriptor: &model.Descriptor{Name: "grid." + instance + "." + fact}, Value: fmt.Sprint(value), Updated: now})
	}
}

// sorted puts clusters and hosts in the order that gmetad keeps them in.
func sorted(grid *model.Grid) *model.Grid {
	slices.SortFunc(grid.Clusters, func(a, b *model.Cluster) int { return strings.Compare(a.Name, b.Name) })
	for _, cluster := range grid.Clusters {
		slices.SortFunc(cluster.Hosts, func(a, b *model.Host) int { return strings.Compare(a.Name, b.Name) })
	}
	return grid
}

const hostileGroup = `<img src=x onerror=alert(1)>`

// largeGrid has 100 groups of three voters on seven hosts. Once dg3 is dead, the
// next voter leads the groups that it led.
func largeGrid(now, died int64) *model.Grid {
	dead := now >= died
	cluster := newCluster("prod", now)
	for i := range 7 {
		host := &model.Host{Name: fmt.Sprintf("dg%d.example.org", i+1), Up: true, Heard: now}
		cluster.Hosts = append(cluster.Hosts, host)
		if dead && i == 2 {
			host.Up, host.Heard = false, died
			continue
		}
		say := sayer(host, "hazelcast", now)
		alive := map[bool]int{false: 7, true: 6}[dead]
		say("members", alive)
		say("partitions_total", 252)
		say("partitions_owned", 252/alive)
		say("partitions_safe", map[bool]int{false: 1, true: 0}[dead && now < died+40])
		for g := range 100 {
			voters, term := []int{(g + 2) % 7, (g + 3) % 7, (g + 4) % 7}, 1
			leader := voters[0]
			if dead && leader == 2 {
				leader, term = voters[1], 2
			}
			if slices.Contains(voters, i) {
				name := "raft." + append([]string{"METADATA", hostileGroup}, fmt.Sprint("locks-", g))[min(g, 2)]
				say(name+".role", map[bool]string{false: "follower", true: "leader"}[i == leader])
				say(name+".term", term)
				say(name+".voters", 3)
				say(name+".commit_index", 7)
			}
		}
	}
	return &model.Grid{Clusters: []*model.Cluster{cluster}}
}

// serveLargeGrid serves an hour of it, in the middle of which dg3 dies.
func serveLargeGrid(t *testing.T, settings web.Settings) (url string, died int64, tracker *timeline.Tracker) {
	died = time.Now().Unix() - 1800
	url, tracker = serveHour(t, settings, died+1800, func(now int64) *model.Grid { return largeGrid(now, died) })
	return url, died, tracker
}

// serveHour serves the pages of a grid that has been watched for the hour up to now.
func serveHour(t *testing.T, settings web.Settings, now int64, gridAt func(int64) *model.Grid) (url string, tracker *timeline.Tracker) {
	tracker, err := timeline.Open(t.TempDir(), timeline.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = tracker.Close() })
	for second := now - 3600; second <= now; second += 40 {
		tracker.Observe(gridAt(second), second)
	}
	// The pages ask for alerts too. This engine is told of nothing, and so has none.
	rules, err := rule.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	alerts, err := alert.Open(alert.Options{StateDir: t.TempDir(), Retention: 3600, Log: slog.New(slog.DiscardHandler)}, rules, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = alerts.Close() })
	frontend, err := web.New(web.Options{
		Grid: func() *model.Grid { return gridAt(now) }, History: noHistory{}, Hosts: tracker, Health: tracker, Alerts: alerts,
		Status: func() model.Status { return model.Status{Ready: true} }, Pages: ui.Files, Settings: settings,
	})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(frontend)
	t.Cleanup(server.Close)
	return server.URL, tracker
}

func TestPageWithAHundredGroups(t *testing.T) {
	url, died, _ := serveLargeGrid(t, web.Settings{})
	chromium := browser.Start(t)
	hour := fmt.Sprintf("%s/?page=health&cs=%d&ce=%d", url, died-1800, died+1800)

	t.Run("it tells the night", func(t *testing.T) {
		page := chromium.Open(t, hour)
		// dg3 votes in groups 0, 5 and 6 of every seven, and leads the first of those.
		page.WaitText(".health-now", "prod hazelcast groups")
		page.WaitText(".health-incidents", "dg3.example.org has been down ever since", "short of backups for 40 s", "91,98] held elections")
		page.WaitText(".matrix-tools", "43 degraded", "57 OK", "dg4 leads 30")
		page.WaitCount(".matrix tbody tr", 100)
		page.WaitText(".matrix", hostileGroup)
		page.Fill(".matrix-tools input", "LOCKS-9")
		page.WaitCount(".matrix tbody tr", 11)

		folded := page.Count(".lane")
		page.Click(".lane-label", "All 100 groups")
		page.WaitCount(".lane", folded+96)
		page.Click(".stories .graphs a", "dg3")
		page.WaitParam("h", "dg3.example.org")
		page.WaitParam("cs", fmt.Sprint(died-900))
	})

	t.Run("a click shows the past", func(t *testing.T) {
		page := chromium.Open(t, hour)
		page.Hover(".time-surface", 0.75, 0.01)
		page.WaitText(".tooltip", "prod nodes", "Degraded", "30 min from", clockText(died))
		page.ClickAt(".time-surface", 0.25, 0.01)
		page.WaitText(".health-now", "All 102 verdicts are OK")
		if at, _ := strconv.ParseInt(page.Param("at"), 10, 64); at < died-920 || at > died-880 {
			t.Errorf("a quarter of the way is %d s from the middle", at-died)
		}
		page.Click(".stepper button", "Next change")
		page.WaitParam("at", fmt.Sprint(died))
		page.WaitText(".store-figures", "Backups missing")
		page.Back()
		page.WaitText(".matrix-tools", "100 OK", "dg3 leads 15")
		page.Click(".stepper button", "Back to now")
		page.WaitText(".health-now", "Problems now", "dg3.example.org is silent")
	})

	t.Run("so does the keyboard", func(t *testing.T) {
		page := chromium.Open(t, hour)
		page.Focus(".time-surface")
		page.Press(kb.Home + kb.Enter)
		page.WaitParam("at", fmt.Sprint(died-1800))
		page.Focus(".stories .when")
		page.Press(kb.Enter)
		page.WaitParam("at", fmt.Sprint(died))
	})

	t.Run("it is accessible and fits", func(t *testing.T) {
		page := chromium.Open(t, fmt.Sprint(hour, "&at=", died))
		for scheme, width := range map[string]int64{"light": 1440, "dark": 390} {
			page.Prefer(scheme)
			page.Resize(width, 900)
			page.Settle()
			page.CheckAccessible()
			page.WaitFor("document.documentElement.scrollWidth <= innerWidth")
		}
	})

	t.Run("without a login it gives the command to retire", func(t *testing.T) {
		page := chromium.Open(t, hour)
		page.Click(".moment button", "Retire")
		page.WaitText(".retire", "gmetad --retire=dg3.example.org --cluster=prod --instance=hazelcast")
	})

	t.Run("an empty range says why", func(t *testing.T) {
		page := chromium.Open(t, url+"/?page=health&cs=-3+days&ce=-2+days")
		page.WaitText(".health-timeline", "History begins")
		page.Go("?page=health&c=typo")
		page.WaitText(".health-timeline", "No cluster was called “typo”")
	})
}

// Over a day, the page's own refreshes would take minutes to show it.
func TestChangeShowsWithoutAReload(t *testing.T) {
	url, _, tracker := serveLargeGrid(t, web.Settings{})
	page := browser.Start(t).Open(t, url+"/?page=health&r=day")
	page.WaitText(".health-incidents", "dg3.example.org has been down")
	now := time.Now().Unix()
	tracker.Observe(largeGrid(now, now+1), now)
	page.WaitText(".health-incidents", "dg3.example.org was down for 30 min")
}

func withLogin(t *testing.T) (settings web.Settings) {
	settings.Access.Htpasswd = testbed.WriteFile(t, "htpasswd", "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n")
	return settings
}

func logIn(page *browser.Page) {
	browser.Eval[bool](page, `fetch("api/v1/session", {method: "POST", body: '{"user": "ann", "password": "secret"}'}).then(r => r.ok)`)
}

func TestRetiringOnThePage(t *testing.T) {
	url, died, tracker := serveLargeGrid(t, withLogin(t))
	page := browser.Start(t).Open(t, url+"/?page=health")
	logIn(page)
	page.Go("?page=health")
	page.Click(`article[aria-label="prod nodes"] button`, "Retire")
	page.Click(".retire button", "Retire dg3.example.org")
	page.WaitText(".moment [role=status]", "dg3.example.org is retired")
	now := time.Now().Unix()
	tracker.Observe(largeGrid(now, died), now)
	page.WaitCount(`article[aria-label="prod nodes"]`, 0)
}

type noHistory struct{}

func (noHistory) Fetch(context.Context, []model.Series, model.Window, func(int, model.Rows)) error {
	return nil
}

func (noHistory) Stored(context.Context, string, string) ([]string, error) { return nil, nil }
