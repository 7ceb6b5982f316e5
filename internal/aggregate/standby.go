package aggregate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// How often a source's other addresses are read: while they agree with the one in use, and while they do not.
	compareEvery, recompareEvery = 10 * time.Minute, 30 * time.Second
	// maxUnwatched is how many names are kept of one cluster.
	maxUnwatched = 1000
)

// compareStandbys finds hosts that only a source's other addresses list. Those are meant as
// copies, so gmonds that do not hear each other would leave hosts unwatched without a sign.
// It gives up in time for the next poll, and returns how long to wait until the next comparison.
func (p *poller) compareStandbys(ctx context.Context, inUse string, step time.Duration) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, step/2)
	defer cancel()
	unwatched := map[string][]string{}
	for _, address := range preferFirst(p.status.Addresses, inUse)[1:] {
		if result := pollOf(p.client.Ask(ctx, []string{address})); result.err == nil {
			for _, theirs := range result.document.Root.Clusters {
				if names := absentFrom(p.Grid().Cluster(theirs.Name), theirs); len(names) > 0 {
					names = slices.Compact(slices.Sorted(slices.Values(append(names, unwatched[theirs.Name]...))))
					unwatched[strings.Clone(theirs.Name)] = names[:min(len(names), maxUnwatched)]
				}
			}
		}
		p.client.Claim.Release()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.source.amend(func(status *model.Source) { status.Unwatched = unwatched })
	if len(unwatched) > 0 {
		return recompareEvery
	}
	return compareEvery
}

// absentFrom lists the live hosts of theirs that ours has under neither their name nor their address.
func absentFrom(ours, theirs *model.Cluster) (names []string) {
	if ours == nil {
		return nil
	}
	known := map[string]bool{}
	for _, host := range ours.Hosts {
		known[strings.ToLower(host.Name)] = true
		known[host.IP] = true
	}
	for _, host := range theirs.Hosts {
		// Each lone gmond may know itself by the loopback address.
		sameAddress := known[host.IP] && host.IP != "" && host.IP != "127.0.0.1" && host.IP != "::1"
		if host.Up && !known[strings.ToLower(host.Name)] && !sameAddress {
			names = append(names, strings.Clone(host.Name))
		}
	}
	return names
}

func unwatchedWarnings(unwatched map[string][]string) (warnings []string) {
	for _, cluster := range slices.Sorted(maps.Keys(unwatched)) {
		warnings = append(warnings, fmt.Sprintf(
			"its other addresses list hosts of %.100q that are not watched, such as %.100q; have the gmonds send to each other, or give each a data_source of its own",
			cluster, unwatched[cluster][0]))
	}
	return warnings
}
