package health

import (
	"fmt"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed/browser"
	"github.com/ganglion/ganglion/web"
)

// rackGrid loses node07 ten minutes before a rack of 40.
func rackGrid(now, failed int64) *model.Grid {
	cluster := newCluster("compute", now)
	for i := 1; i <= 60; i++ {
		heard := now
		if i > 20 {
			heard = min(now, failed)
		} else if i == 7 {
			heard = min(now, failed-600)
		}
		cluster.Hosts = append(cluster.Hosts, &model.Host{Name: fmt.Sprintf("node%02d", i), Up: heard == now, Heard: heard})
	}
	return &model.Grid{Clusters: []*model.Cluster{cluster}}
}

func TestARackIsOneRow(t *testing.T) {
	failed := time.Now().Unix() - 1800
	url, tracker := serveHour(t, withLogin(t), failed+1800, func(now int64) *model.Grid { return rackGrid(now, failed) })
	page := browser.Start(t).Open(t, url+"/?c=compute")
	logIn(page)
	for _, address := range []string{"?c=compute", "?", "?page=health"} {
		page.Go(address)
		rows := ":is(.problems, .health-problems) > li"
		page.WaitCount(rows, 2)
		page.WaitText(rows+":nth-child(1)", "node[21-60]", clockText(failed)[:5])
		page.WaitText(rows+":nth-child(2)", "node07", clockText(failed - 600)[:5])
	}
	page.WaitCount(".lane", 3)
	page.WaitText(".lane-label", "node[21-60]", "node07")
	page.WaitCount(".members li", 2)

	page.WaitFor(`/^4\d min so far,3\d min so far$/.test([...document.querySelectorAll(".ongoing")].map(tag => tag.textContent))`)

	page.Click(".moment button", "Retire")
	page.Click(".retire button", "Retire node07")
	page.WaitText(".moment [role=status]", "node07 is retired.")
	page.Click(".moment button", "Retire")
	page.WaitText(".retire button", "Retire node21")
	now := time.Now().Unix()
	tracker.Observe(rackGrid(now, failed), now)
	page.WaitCount(".health-problems > li", 1)
}

func TestConsequencesSitUnderTheirCause(t *testing.T) {
	url, died, _ := serveLargeGrid(t, web.Settings{})
	page := browser.Start(t).Open(t, url+"/")
	for _, address := range []string{"?", "?c=prod", "?page=health"} {
		page.Go(address)
		page.WaitText(".consequences", "prod hazelcast", "one more failure loses quorum")
		page.WaitCount(":is(.problems, .health-problems) > li", 1)
	}

	page.Go(fmt.Sprint("?page=health&at=", died+300))
	page.Click(".consequences a", "prod hazelcast")
	page.WaitParam("c", "prod")
	page.WaitParam("at", fmt.Sprint(died+300))

	for _, at := range []string{"99999999999999999999", fmt.Sprint(died + 86400), "noon"} {
		page.Go("?page=health&at=" + at)
		page.WaitText(".notice", "names no past moment")
		page.WaitText(".health-now", "Problems now", "dg3.example.org")
	}
}

func TestAcknowledgingALossOfData(t *testing.T) {
	lost := time.Now().Unix() - 1800
	grid := func(now int64) *model.Grid {
		cluster := newCluster("prod", now)
		cluster.Hosts = []*model.Host{{Name: "n1", Up: true, Heard: now}}
		say := sayer(cluster.Hosts[0], "cache", now)
		say("members", 1)
		say("data_loss", map[bool]string{false: "none", true: "3 partitions were lost"}[now >= lost && now < lost+60])
		return &model.Grid{Clusters: []*model.Cluster{cluster}}
	}
	url, tracker := serveHour(t, withLogin(t), lost+1800, grid)
	page := browser.Start(t).Open(t, url+"/")
	logIn(page)
	page.Go("?")
	page.WaitText(".problems .state.bad", "Data loss")
	page.Click(".problems a", "prod cache")
	page.WaitText(".lane-label", "Data loss")
	page.WaitText(".health-now", "Data loss: data may have been lost: 3 partitions were lost")
	page.Click(".health-now button", "Acknowledge")
	page.CheckAccessible()
	page.Click(".deed button", "Acknowledge the loss")
	page.WaitText(".health-now", "Acknowledged")
	now := time.Now().Unix()
	tracker.Observe(grid(now), now)
	page.WaitText(".health-now", "None. All 2 verdicts are OK.")
	page.WaitText(".health-incidents", "That was acknowledged")
}

func TestEverySourceUnreachable(t *testing.T) {
	url, _ := serveHour(t, web.Settings{}, time.Now().Unix(), func(int64) *model.Grid {
		return &model.Grid{Sources: []model.Source{{Label: "prod", Since: 1, Error: "connection refused"}}}
	})
	page := browser.Start(t).Open(t, url+"/?page=status")
	page.WaitText(".notice.bad", "No data source answers")
	page.WaitText(".empty", "No gmond is heard")
	page.Go("?page=health")
	page.WaitText(".moment", "No cluster is in sight")
}
