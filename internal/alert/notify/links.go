package notify

import (
	"net/url"
	"strconv"

	"github.com/ganglion/ganglion/internal/alert"
)

// links is the frontend's URL.
type links string

func (l links) to(parameters ...string) string {
	link, err := url.Parse(string(l))
	if err != nil || !link.IsAbs() {
		return ""
	}
	query := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		if parameters[i+1] != "" {
			query.Set(parameters[i], parameters[i+1])
		}
	}
	link.RawQuery = query.Encode()
	return link.String()
}

// toAlert leads to the page that best explains an alert.
func (l links) toAlert(a *alert.Alert) string {
	switch {
	case a.Cause.Kind == alert.ByVerdict:
		return l.to("page", "health", "c", a.Cluster(), "at", strconv.FormatInt(a.Since, 10))
	case a.Cause.Kind == alert.ByGmetad:
		return l.to("page", "status")
	case a.Host() != "" && a.Cluster() != "":
		return l.to("c", a.Cluster(), "h", a.Host(), "m", a.Cause.Metric)
	}
	return l.to("page", "alerts", "c", a.Cluster())
}

func (l links) toMessage(m message) string {
	subject := m.subject()
	if len(subject) == 1 || m.key != stormGroup && subject[0].Cause.Kind == alert.ByVerdict {
		return l.toAlert(subject[0])
	}
	tab := ""
	if m.status() == string(alert.Resolved) {
		tab = "history"
	}
	return l.to("page", "alerts", "c", sharedLabel(m.news, alert.ClusterLabel), "show", tab)
}
