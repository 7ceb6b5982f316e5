package notify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
)

func TestARackIsOneMessageAndTheNextHostIsStillTold(t *testing.T) {
	play(t, chatLine+"\n"+webhookLine+"\n"+pagerLine, func(r *rig) {
		// The rack's heartbeats were not in step, so three polls each find some of it dead.
		r.with(func() { r.silent = hostNames(1, 40) })
		rack := down(1, 40)
		r.tell(rack[:5], 15)
		r.tell(rack[5:30], 15)
		r.tell(rack[30:], 570)
		r.tell(down(41, 41), 600)
		r.tell(changed(rack[20:], func(a *alert.Alert) { a.Ended = time.Now().Unix() }), 10)
		r.tell(recovered(rack[:20]), 20)
		r.tell(recovered(rack[20:]), 60)
		r.expect("chat", "30 Warning 40 hosts down in prod: n[01-40]", "600 Warning n41 is down in prod", "1230 Resolved 40 hosts down in prod: n[01-40]")
		r.expect("hooks", "30 firing ×40", "600 firing ×41", "1230 firing ×41")
		r.expect("pager", "30 trigger #1 40 hosts down in prod: n[01-40]", "600 trigger #2 n41 is down in prod", "1230 resolve #1")
	})
}

func TestAHostThatIsOnlyLateHoldsNoNewsForLong(t *testing.T) {
	play(t, chatLine, func(r *rig) {
		r.with(func() { r.silent = hostNames(1, 2) })
		r.tell(down(1, 1), 60)
		r.expect("chat", "45 Warning n01 is down in prod")
	})
}

func TestAGroupThatKeepsChangingIsToldLessAndLessOften(t *testing.T) {
	play(t, chatLine, func(r *rig) {
		for i := range 600 {
			r.tell(down(i, i), 2)
		}
		r.tell(nil, 1000)
		r.tell(down(999, 999), 1)
		var seconds []int
		for _, q := range r.accepted("chat") {
			seconds = append(seconds, q.second)
		}
		if want := []int{0, 5, 15, 35, 75, 155, 315, 615, 915, 1215, 2200}; !slices.Equal(seconds, want) {
			t.Errorf("told at %v, want %v", seconds, want)
		}
	})
}

func TestWhoHearsWhat(t *testing.T) {
	for name, test := range map[string]struct {
		play        func(*rig)
		chat, hooks []string
	}{
		"many Raft groups, and then someone else to blame": {func(r *rig) {
			groups := raft("degraded", "a", "b")
			r.tell(groups, 1)
			r.tell(changed(groups, func(a *alert.Alert) { a.Revision++ }), 60)
		}, []string{"0 Warning prod etcd: degraded (and 1 more like it)", "5 Warning prod etcd: degraded (and 1 more like it)"}, []string{"0 firing ×2", "1 firing ×2"}},
		"a pending alert": {func(r *rig) {
			r.tell(changed(down(1, 1), func(a *alert.Alert) { a.State = alert.Pending }), 60)
		}, nil, nil},
		"a trouble between two looks": {func(r *rig) {
			r.tell(recovered(raft("split", "a")), 60)
		}, []string{"0 Resolved prod etcd: split"}, []string{"0 resolved ×1"}},
		"what ended before the receiver was configured": {func(r *rig) {
			r.tell(changed(recovered(down(1, 1)), func(a *alert.Alert) { a.Since, a.Ended = a.Since-90, a.Ended-60 }), 60)
		}, nil, nil},
		"a muted verdict, whose cause ends first": {func(r *rig) {
			verdict := raft("degraded", "a")
			r.tell(muted(verdict), 60)
			r.tell(changed(verdict, func(a *alert.Alert) { a.Ended = time.Now().Unix() }), 30)
			r.tell(recovered(verdict), 60)
		}, nil, []string{"0 firing ×1", "90 resolved ×1"}},
		"a muted verdict that outlasts its cause": {func(r *rig) {
			verdict := raft("degraded", "a")
			r.tell(muted(verdict), 60)
			r.tell(verdict, 60)
		}, []string{"60 Warning prod etcd: degraded"}, []string{"0 firing ×1"}},
		"maintenance that one host does not come back from": {func(r *rig) {
			hosts := down(1, 3)
			r.tell(silenced(hosts), 60)
			r.tell(recovered(hosts[1:]), 60)
			r.tell(hosts[:1], 60)
		}, []string{"120 Warning n01 is down in prod"}, []string{"120 firing ×1"}},
		"a silence that ends before the trouble does": {func(r *rig) {
			host := down(1, 1)
			r.tell(host, 60)
			r.tell(silenced(host), 20000)
			r.tell(host, 60)
		}, []string{"0 Warning n01 is down in prod", "20060 Warning n01 is down in prod"}, []string{"0 firing ×1", "20060 firing ×1"}},
		"a change for the worse": {func(r *rig) {
			degraded := raft("degraded", "a")
			r.tell(degraded, 60)
			r.tell(raft("split", "a"), 30)
			r.tell(ended(degraded, alert.Superseded), 60)
		}, []string{"0 Warning prod etcd: degraded", "60 Warning prod etcd: split"}, []string{"0 firing ×1", "60 firing ×1", "90 resolved ×1"}},
		"a retired host has not recovered": {func(r *rig) {
			host := down(1, 1)
			r.tell(host, 60)
			r.tell(ended(host, alert.HostGone), 60)
		}, []string{"0 Warning n01 is down in prod", "60 Ended n01 is down in prod"}, []string{"0 firing ×1", "60 resolved ×1"}},
		"an alert that the engine has lost": {func(r *rig) {
			r.tell(down(1, 1), 30)
			r.clear()
			r.tell(nil, 4000)
		}, []string{"0 Warning n01 is down in prod", "3630 Ended n01 is down in prod"}, []string{"0 firing ×1", "3630 resolved ×1"}},
		"only programs are reminded": {func(r *rig) {
			r.tell(down(1, 1), 15000)
		}, []string{"0 Warning n01 is down in prod"}, []string{"0 firing ×1", "14400 firing ×1"}},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, chatLine+"\n"+webhookLine, func(r *rig) {
				test.play(r)
				r.expect("chat", test.chat...)
				r.expect("hooks", test.hooks...)
			})
		})
	}
}

func TestFilters(t *testing.T) {
	own := []*alert.Alert{newAlert(alert.ByGmetad, "the disk is full", "alertname", "GanglionTrouble", "cluster", "")}
	play(t, "notify_slack https://chat.a/ cluster=PROD\nnotify_slack https://chat.b/ severity=critical\nnotify_slack https://chat.c/ severity=warning", func(r *rig) {
		r.tell(down(1, 1, "severity", "info"), 1)
		r.tell(down(2, 2, "cluster", "lab", "severity", "page"), 1)
		r.tell(own, 1)
		r.expect("chat.a", "0 Info n01 is down in prod")
		r.expect("chat.b", "1 Critical n02 is down in lab")
		r.expect("chat.c", "1 Critical n02 is down in lab", "2 Warning the disk is full")
	})
	play(t, chatLine+" cluster=prod", func(r *rig) {
		r.tell(own, 1)
		r.expect("chat", "0 Warning the disk is full")
	})
}

func TestAStormIsBoundedAndLosesNothing(t *testing.T) {
	for name, labels := range map[string]func(i int) []string{
		"one group":            func(int) []string { return nil },
		"a group for each one": func(i int) []string { return []string{"cluster", fmt.Sprint("c", i)} },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, strings.Join([]string{chatLine, pagerLine, webhookLine}, "\n"), func(r *rig) {
				var storm []*alert.Alert
				for i := range 10000 {
					storm = append(storm, down(i, i, labels(i)...)...)
				}
				r.tell(storm, 30)
				r.tell(recovered(storm), 60)
				listed := 0
				for _, q := range r.accepted("hooks") {
					listed += len(decode[webhookMessage](q.body).Alerts)
				}
				chat, pager, hooks := r.accepted("chat"), r.accepted("pager"), r.accepted("hooks")
				if len(chat) != 2 || len(pager) != 2 || len(hooks) != 20 || listed != 20000 || len(chat[0].body)+len(pager[0].body) > 10000 {
					t.Errorf("%d in chat, %d pages, and %d alerts in %d posts", len(chat), len(pager), listed, len(hooks))
				}
				r.clear()
				r.tell(nil, 1)
				_ = r.Close()
				for _, receiver := range r.receivers {
					if kept := len(receiver.planner.entries); kept != 0 {
						t.Errorf("%s still holds %d alerts", receiver.name, kept)
					}
				}
			})
		})
	}
}

func TestATrickleOfGroupsIsBoundedToo(t *testing.T) {
	play(t, chatLine+"\n"+pagerLine, func(r *rig) {
		for i := range 300 {
			r.tell(down(1, 1, "cluster", fmt.Sprint("c", i)), 1)
		}
		r.tell(nil, 30)
		for _, status := range r.Receivers() {
			if status.Owed != 0 {
				t.Errorf("%+v", status)
			}
		}
		// Ten at once, and then one every 30 s.
		if chat, pager := len(r.accepted("chat")), len(r.accepted("pager")); chat != 20 || pager != 20 {
			t.Errorf("%d in chat and %d pages", chat, pager)
		}
	})
}

func TestRedundantGmetadsOpenOneIncident(t *testing.T) {
	play(t, pagerLine, func(first *rig) {
		second := newRig(first.t, pagerLine)
		// They poll at different moments, so they find the rack in different parts, and differ by a second.
		rack := down(1, 40)
		late := changed(rack, func(a *alert.Alert) { a.Since++ })
		first.tell(rack[25:], 7)
		second.tell(late[10:], 8)
		first.tell(rack, 7)
		second.tell(late, 600)
		first.tell(down(41, 41), 7)
		second.tell(down(41, 41), 60)
		first.tell(recovered(rack[:39]), 60)
		first.tell(recovered(rack), 7)
		second.tell(recovered(late), 60)
		first.with(func() { first.requests = append(first.requests, second.accepted("pager")...) })
		first.expect("pager",
			"0 trigger #1 15 hosts down in prod: n[26-40]", "15 trigger #1 40 hosts down in prod: n[01-40]", "622 trigger #2 n41 is down in prod", "749 resolve #1",
			"7 trigger #1 30 hosts down in prod: n[11-40]", "22 trigger #1 40 hosts down in prod: n[01-40]", "629 trigger #2 n41 is down in prod", "756 resolve #1")
	})
}

func TestRedundantGmetadsThatSplitALaterOutageOpenOneIncident(t *testing.T) {
	play(t, pagerLine, func(first *rig) {
		old := down(98, 98)
		first.tell(old, 600)
		newer := down(99, 99)
		first.tell(newer, 600)
		// The second starts late, and so finds both at once.
		second := newRig(first.t, pagerLine)
		second.tell(slices.Concat(old, newer), 600)
		rack := down(1, 40)
		first.tell(rack[25:], 7)
		second.tell(rack[:25], 8)
		first.tell(rack, 7)
		second.tell(rack, 60)
		first.with(func() { first.requests = append(first.requests, second.accepted("pager")...) })
		first.expect("pager", "0 trigger #1 n98 is down in prod", "600 trigger #2 n99 is down in prod",
			"1800 trigger #3 15 hosts down in prod: n[26-40]", "1815 trigger #3 40 hosts down in prod: n[01-40]",
			"0 trigger #1 2 hosts down in prod: n[98-99]", "607 trigger #3 25 hosts down in prod: n[01-25]", "622 trigger #3 40 hosts down in prod: n[01-40]")
	})
}

func TestAHostThatDiesAgainWakesSomebodyAgain(t *testing.T) {
	for _, again := range []int{2, 3} {
		play(t, pagerLine, func(r *rig) {
			r.tell(down(1, 1), 600)
			r.tell(down(2, 3), 600)
			r.tell(recovered(down(again, again)), 600)
			r.tell(down(again, again), 60)
			r.expect("pager", "0 trigger #1 n01 is down in prod", "600 trigger #2 2 hosts down in prod: n[02-03]", fmt.Sprintf("1800 trigger #3 n0%d is down in prod", again))
		})
	}
}

func TestAnIncidentThatMayHaveOpenedIsResolved(t *testing.T) {
	play(t, pagerLine, func(r *rig) {
		r.answers(always(http.StatusGatewayTimeout))
		host := down(1, 1)
		r.tell(host, 2)
		r.crash(func() { r.answers(nil); r.put(recovered(host)...) })
		r.expect("pager", "2 resolve #1")
	})
}
