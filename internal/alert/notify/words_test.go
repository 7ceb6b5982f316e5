package notify

import (
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/alert"
)

func TestAMessageGivesTheCauseTheTimeAndWhatChanged(t *testing.T) {
	const since = 1_800_000_000
	rack := changed(down(1, 40), func(a *alert.Alert) {
		a.Since, a.Annotations[alert.Description], a.Annotations[alert.Advice] = since, "Silent for 80 s.", "Its power and its switch."
		a.Cause.Kind, a.Labels[alert.NameLabel] = alert.ByRule, "Quiet"
		a.Before = []alert.Change{{Time: since - 60, Kind: "event", Text: "Switch upgrade"}}
		if a.Host() < "n04" {
			a.Before = append(a.Before, alert.Change{Time: since - 120, Kind: "reboot", Host: a.Host(), Text: a.Host() + " rebooted"})
		}
	})
	clock := func(ago int64) string { return moment(since - ago)[11:19] }
	want := `Quiet on 40 hosts in prod: n[01-40]
  - n01 is down in prod: Silent for 80 s.
  - n02 is down in prod: Silent for 80 s.
  - n03 is down in prod: Silent for 80 s.
  - and 37 more
Since: ` + moment(since) + `
Just before:
  - ` + clock(60) + ` Switch upgrade
  - ` + clock(120) + ` n[01-03] rebooted
Look at: Its power and its switch.

Still firing: n77 is down in prod`
	if got := (message{news: rack, still: down(77, 77)}).body(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestGoodNewsDoesNotReadAsBad(t *testing.T) {
	disk := changed(recovered(down(1, 1)), func(a *alert.Alert) {
		a.Cause.Kind, a.Annotations[alert.Description] = alert.ByRule, "100% is used."
	})
	if got := (message{news: disk}).body(); !strings.Contains(got, "\nWhile it lasted: 100% is used.\n") {
		t.Errorf("got %s", got)
	}
}

func TestAVerdictsTitleGivesItsReason(t *testing.T) {
	a := newAlert(alert.ByVerdict, "prod nodes: unknown", "alertname", "GanglionNodes", "cluster", "prod")
	a.Annotations[alert.Description] = "its data source does not answer"
	if got := (message{news: []*alert.Alert{a}}).title(); got != "prod nodes: unknown; its data source does not answer" {
		t.Errorf("got %q", got)
	}
}

func TestATitleSaysWhere(t *testing.T) {
	for _, test := range []struct{ summary, host, cluster, want string }{
		{"mongodb is slow", "db", "prod", "mongodb is slow on db in prod"},
		{"n1 cannot reach n10", "n1", "prod", "n1 cannot reach n10 in prod"},
		{"No route to n10", "n1", "prod", "No route to n10 on n1 in prod"},
		{"gpu1 is down", "gpu1", "gpu", "gpu1 is down in gpu"},
		{"prod/etcd: split", "", "prod", "prod/etcd: split"},
		{"/ on n1 is full", "n1", "unspecified", "/ on n1 is full"},
		{"Too few orders", "", "", "Too few orders"},
	} {
		a := newAlert(alert.ByRule, test.summary, "alertname", "A", "host", test.host, "cluster", test.cluster)
		if got := (message{news: []*alert.Alert{a}}).title(); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestLinks(t *testing.T) {
	disk := changed(down(1, 1, "cluster", "a&b c"), func(a *alert.Alert) { a.Cause = alert.Cause{Kind: alert.ByRule, Metric: "fs_used;mount=/"} })
	for want, alerts := range map[string][]*alert.Alert{
		"?c=a%26b+c&h=n01&m=fs_used%3Bmount%3D%2F": disk,
		"?c=prod&page=alerts":                      down(1, 2),
		"?c=prod&page=alerts&show=history":         recovered(down(1, 2)),
		"?at=7&c=prod&page=health":                 changed(raft("split", "a", "b"), func(a *alert.Alert) { a.Since = 7 }),
	} {
		if got := links("https://head/ganglia/").toMessage(message{news: alerts}); got != "https://head/ganglia/"+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// hostile is a name that anyone who can send a packet could give a host.
const hostile = "n1\r\nBcc: evil@example.org\r\n.\r\n<!channel> @here ``` [x](http://evil.example) $(touch pwned) \x1b[2J\x00\u202e"

func hostileAlert() []*alert.Alert {
	a := newAlert(alert.ByHost, hostile+" is down", "alertname", "GanglionHostDown", "host", hostile, "cluster", hostile)
	a.Annotations[alert.Description], a.Before = hostile, []alert.Change{{Host: hostile, Text: hostile + " rebooted"}}
	return []*alert.Alert{a}
}

func TestNamesStayTextInChat(t *testing.T) {
	play(t, chatLine, func(r *rig) {
		r.tell(hostileAlert(), 1)
		text := decode[struct{ Text string }](r.accepted("chat")[0].body).Text
		if strings.Count(text, "`") != 2+3+3 || strings.Count(text, "<") != 1 || strings.Contains(text, "@here") || strings.ContainsAny(text, "\r\x1b\x00\u202e") {
			t.Errorf("got %q", text)
		}
		if outside := text[strings.LastIndex(text, "`"):]; !strings.HasPrefix(outside, "`\n<http://ganglia.example/g/?c=") || strings.Count(outside, "|") != 1 {
			t.Errorf("it ends in %q", outside)
		}
	})
}
