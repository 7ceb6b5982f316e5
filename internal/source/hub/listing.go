package hub

import (
	"cmp"
	"math"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/link"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/source"
)

// What a document takes, as gxml reckons it.
const (
	hostCost   = 400
	metricCost = 100
)

// listing makes one poll of a feed, of the present or the past.
type listing struct {
	source.Linked
	lister    *link.Lister
	role      link.Role
	skew      int64 // seconds from the hub's clock to the machine's
	senders   int
	dmax      uint32 // of the last lone node
	described map[*model.Descriptor]bool
	// listed are the last sender's hosts.
	listed []*model.Host
}

// about is what a sender says of itself.
type about struct {
	name, address string
	transient     bool
}

// sighting is how a sender stands at the poll.
type sighting struct {
	about
	offset, heard int64
	up, stopped   bool
	present       bool
}

func (h *Hub) newListing(lister *link.Lister, of identity, at, skew int64) *listing {
	l := &listing{lister: lister, role: of.Role, skew: skew}
	l.Label, l.Name = of.label(), of.Name
	l.Poll = source.Poll{Document: &gxml.Document{}, Time: at/second + skew, Uptime: at/second - h.clock.Started.Unix(), Address: "link"}
	if root := &l.Document.Root; of.Role == link.Child {
		root.Grids = []*model.Grid{{Name: of.Name, Authority: model.Unspecified, LocalTime: l.Time}}
	} else {
		root.Clusters = []*model.Cluster{{Name: of.Name, Owner: model.Unspecified, LatLong: model.Unspecified, URL: model.Unspecified, LocalTime: l.Time}}
		l.Document.Clusters = 1
	}
	return l
}

// add lists a sender's state. Whatever it calls its cluster, the token has decided that.
func (l *listing) add(state *link.Decoder, s sighting) {
	l.senders++
	l.listed = l.listed[:0]
	clusters := l.addParts(state.Parts())
	if l.role != link.Node {
		l.Address = s.address
	}
	// Rounded, it stays the same from step to step, and so do the times from which rates are worked out.
	offset := int64(math.Round(float64(s.offset)/float64(second))) + l.skew
	l.lister.List(state, offset, l.Time, func(part string, host *model.Host) {
		var cluster *model.Cluster
		if l.role != link.Child {
			cluster = l.Document.Root.Clusters[0]
			l.place(host, s)
		} else if cluster = clusters[part]; cluster == nil {
			return
		}
		if host.Poll.Linked = s.present; host.Transient && !host.Up {
			return
		}
		cluster.Hosts, l.listed = append(cluster.Hosts, host), append(l.listed, host)
		l.Document.Hosts++
		l.Document.Metrics += len(host.Metrics)
		l.Document.Memory += int64(hostCost + metricCost*len(host.Metrics))
	})
}

// place fills in what only gmetad can know of a gmond's host.
func (l *listing) place(host *model.Host, s sighting) {
	isSelf := host.IP == ""
	if host.Transient, host.Stopped = s.transient, false; isSelf {
		host.Name, host.IP = s.name, s.address
	}
	// The link is a better sign of a lone node's life than any heartbeat.
	if isSelf && l.role == link.Node {
		host.Up, host.Stopped, host.Heard, l.dmax = s.up, s.stopped, min(s.heard/second+l.skew, l.Time), host.DMax
		host.TMax = max(host.TMax, uint32(step/second))
	}
	if !s.up {
		// Those who read the XML go by TMAX.
		host.Up, host.TMax = false, 1
	}
	// The judge takes a host's facts to be as old as its REPORTED is ahead of when it was heard.
	if host.Reported = host.Heard; !s.present {
		host.Reported += host.Poll.Waited
	}
}

// addParts returns a child's clusters, by name.
func (l *listing) addParts(parts []link.Part) map[string]*model.Cluster {
	if l.role != link.Child {
		if cluster := l.Document.Root.Clusters[0]; len(parts) > 0 && cluster.Owner == model.Unspecified && cluster.LatLong == model.Unspecified && cluster.URL == model.Unspecified {
			cluster.Owner, cluster.LatLong, cluster.URL = parts[0].Owner, parts[0].LatLong, parts[0].URL
		}
		return nil
	}
	grid, clusters := l.Document.Root.Grids[0], map[string]*model.Cluster{}
	for i, p := range parts {
		origin := model.Origin{Step: p.Step, Silent: p.Silent}
		switch {
		case i == 0: // the child itself
			grid.Authority = cmp.Or(p.URL, model.Unspecified)
		case p.IsGrid:
			grid.Grids = append(grid.Grids, &model.Grid{Name: p.Name, Authority: p.URL, LocalTime: p.LocalTime, Summary: p.Summary, Origin: origin})
		default:
			clusters[p.Name] = &model.Cluster{Name: p.Name, Owner: p.Owner, LatLong: p.LatLong, URL: p.URL, LocalTime: p.LocalTime, Summary: p.Summary, Origin: origin}
			grid.Clusters = append(grid.Clusters, clusters[p.Name])
			l.Document.Clusters++
		}
		l.Document.Metrics += len(p.Summary.Metrics)
	}
	return clusters
}

// describe adds to the descriptors that the document uses.
func (l *listing) describe(descriptors []*model.Descriptor) {
	if l.described == nil {
		l.described = map[*model.Descriptor]bool{}
	}
	for _, d := range descriptors {
		if !l.described[d] {
			l.described[d], l.Document.Descriptors = true, append(l.Document.Descriptors, d)
		}
	}
}
