package shares

import (
	"maps"
	"slices"

	"github.com/ganglion/ganglion/internal/model"
)

// Namesake is what is known of a child gmetad that has our grid's name, as every
// child has by default. It may keep its history elsewhere, or be a share that
// writes its clusters to our store. A writer cannot tell, so it stores the child's
// summary with no cluster label and under the child's authority. A reader counts
// either that summary or the clusters written under that authority, never both.
type Namesake uint8

// What a namesake can be.
const (
	NoNamesake Namesake = iota
	NamesakeApart
	NamesakeIsShare // and this gmetad polls it
)

// writers says when each gmetad last wrote each cluster that we do not poll.
type writers map[writer]int64

type writer struct{ authority, cluster string }

// behind lists the clusters in the store that a child's summary covers too.
func (w writers) behind(child *model.Grid) (clusters []string) {
	for key, last := range w {
		if child.Sampled-last < peerKeptFor && (key.authority == child.Authority || slices.Contains(child.Authorities, key.authority)) {
			clusters = append(clusters, key.cluster)
		}
	}
	return clusters
}

// forget keeps what an unreachable namesake wrote, as its past must still count once.
func (w writers) forget(own *model.Grid, now int64) {
	if child := own.Child(own.Name); child != nil {
		now = min(now, child.Sampled)
	}
	maps.DeleteFunc(w, func(_ writer, last int64) bool { return now-last >= peerKeptFor })
}

// newView adds the peers' clusters to our own, less those that would count twice.
func newView(own *model.Grid, children map[string]*model.Grid, w writers) View {
	others, kind := maps.Clone(children), NoNamesake
	if child := own.Child(own.Name); child != nil {
		kind = NamesakeApart
		for _, cluster := range w.behind(child) {
			kind = NamesakeIsShare
			delete(others, cluster)
		}
	} else if child := others[""]; child != nil { // Another share polls it.
		taken := others[own.Name] != nil || own.Cluster(own.Name) != nil
		if taken || child.Authority == own.Authority || w.behind(child) != nil {
			delete(others, "")
		} else {
			kind = NamesakeApart
		}
	}
	whole := join(own, others)
	return View{whole, kind, len(whole.Grids) > len(own.Grids)}
}
