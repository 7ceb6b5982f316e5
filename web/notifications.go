package web

import (
	"slices"

	"github.com/ganglion/ganglion/internal/alert/notify"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/privacy"
)

// NotificationLog is who is told of alerts, and what they were last sent.
type NotificationLog interface {
	Receivers() []notify.Status
	Sent() []notify.Record
}

func (s *Server) notifications(c *endpoint.Call) (any, error) {
	cluster, limit := c.Query.Text("c"), c.Query.Int("limit", 200, 1, 10000)
	receivers, sent := []notify.Status{}, []notify.Record{}
	if log := s.options.Notifications; log != nil {
		receivers, sent = visibleNotifications(privacy.From(c.Context()), log)
	}
	sent = without(sent, func(r notify.Record) bool { return cluster != "" && !slices.Contains(r.Clusters, cluster) })
	return map[string]any{"receivers": receivers, "sent": sent[:min(len(sent), limit)]}, c.Query.Err()
}

// visibleNotifications keeps from a restricted viewer all that could name a private cluster, or count its alerts.
func visibleNotifications(viewer *privacy.Viewer, log NotificationLog) ([]notify.Status, []notify.Record) {
	receivers, sent := log.Receivers(), log.Sent()
	if !viewer.Restricted() {
		return receivers, sent
	}
	const withheld = "it fails; those who may see every cluster can see why"
	receivers = without(receivers, func(r notify.Status) bool { return slices.ContainsFunc(r.Clusters, viewer.Hides) })
	shown := map[string]bool{}
	for i, r := range receivers {
		shown[r.Name], receivers[i].Owed, receivers[i].Reached = true, 0, 0
		if r.Error != "" {
			receivers[i].Error = withheld
		}
	}
	sent = without(sent, func(r notify.Record) bool {
		return !shown[r.Receiver] || slices.Contains(r.Clusters, "") || slices.ContainsFunc(r.Clusters, viewer.Hides)
	})
	for i, r := range sent {
		if r.Error != "" {
			sent[i].Error = withheld
		}
	}
	return receivers, privacy.Prune(viewer, sent)
}
