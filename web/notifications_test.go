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
	return []notify.Status{{Name: "mail to all", Owed: 7, Error: "vault is refused"}, {Name: "mail to vault", Clusters: []string{"Vault"}}}
}

func (sentLog) Sent() []notify.Record {
	return []notify.Record{
		{Receiver: "mail to all", Title: "w1 is down", Clusters: []string{"web"}, Error: "vault is refused"},
		{Receiver: "mail to all", Title: "a storm", Clusters: []string{"vault", "web"}},
		{Receiver: "mail to all", Title: "vault/v1 is down", Clusters: []string{"web"}},
		{Receiver: "mail to all", Title: "cannot store vault", Clusters: []string{""}},
		{Receiver: "mail to vault", Title: "w1 is down", Clusters: []string{"web"}},
	}
}

func TestNotificationsGiveNoPrivateClusterAway(t *testing.T) {
	rules := privacy.Rules{"vault": {"ann"}}
	if receivers, sent := visibleNotifications(rules.Viewer("ann", &model.Grid{}), sentLog{}); len(receivers) != 2 || len(sent) != 5 {
		t.Errorf("ann sees %v and %v", receivers, sent)
	}
	receivers, sent := visibleNotifications(rules.Viewer("bob", &model.Grid{}), sentLog{})
	if seen := fmt.Sprint(receivers, sent); len(receivers) != 1 || len(sent) != 1 || receivers[0].Owed != 0 || strings.Contains(strings.ToLower(seen), "vault") {
		t.Errorf("bob sees %s", seen)
	}
}
