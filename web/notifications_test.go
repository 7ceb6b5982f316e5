package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/alert/notify"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/privacy"
)

type sentLog struct{}

func (sentLog) Receivers() []notify.Status {
	return []notify.Status{{Name: "mail to all", Owed: 7, Error: "prod is refused"}, {Name: "mail to prod", Clusters: []string{"Prod"}}}
}

func (sentLog) Sent() []notify.Record {
	return []notify.Record{
		{Receiver: "mail to all", Title: "w1 is down", Clusters: []string{"web"}, Error: "prod is refused"},
		{Receiver: "mail to all", Title: "a storm", Clusters: []string{"prod", "web"}},
		{Receiver: "mail to all", Title: "prod/v1 is down", Clusters: []string{"web"}},
		{Receiver: "mail to all", Title: "cannot store prod", Clusters: []string{""}},
		{Receiver: "mail to prod", Title: "w1 is down", Clusters: []string{"web"}},
	}
}

func TestNotificationsGiveNoPrivateClusterAway(t *testing.T) {
	rules := privacy.Rules{"prod": {"ann"}}
	if receivers, sent := visibleNotifications(rules.Viewer("ann", &model.Grid{}), sentLog{}); len(receivers) != 2 || len(sent) != 5 {
		t.Errorf("ann sees %v and %v", receivers, sent)
	}
	receivers, sent := visibleNotifications(rules.Viewer("bob", &model.Grid{}), sentLog{})
	if seen := fmt.Sprint(receivers, sent); len(receivers) != 1 || len(sent) != 1 || receivers[0].Owed != 0 || strings.Contains(strings.ToLower(seen), "prod") {
		t.Errorf("bob sees %s", seen)
	}
}
