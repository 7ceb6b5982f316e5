package upkeep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/hostlist"
)

// mostHosts is the most that one command may name.
const mostHosts = 1 << 20

// roster is every host of a cluster that gmetad knows or once changed, by key.
type roster map[string]string

// rosterOf includes the hosts that earlier jobs removed. So a command that is repeated names the
// same hosts again, and not another whose name begins alike.
func (k *Keeper) rosterOf(ctx context.Context, cluster string) (roster, error) {
	hosts := roster{}
	add := func(host string) { hosts[k.key(host)] = host }
	for _, c := range k.ledger.Done {
		if c.From.Cluster == cluster {
			add(c.From.Host)
		}
	}
	for _, store := range k.stores() {
		stored, err := store.Stored(ctx, cluster, "")
		if err != nil {
			return nil, err
		}
		for _, host := range stored {
			add(host)
		}
	}
	for _, host := range k.expected(cluster) {
		add(host)
	}
	if polled := k.Aggregator.Grid().Cluster(cluster); polled != nil {
		for _, host := range polled.Hosts {
			add(host.Name)
		}
	} else if len(hosts) == 0 {
		return nil, fmt.Errorf("there is no cluster %q; give its name as the frontend shows it", cluster)
	}
	return hosts, nil
}

// expected lists the hosts that health counts in a cluster.
func (k *Keeper) expected(cluster string) (names []string) {
	for _, nodes := range k.Tracker.Current().Nodes {
		for _, host := range nodes.Hosts {
			if nodes.Cluster == cluster {
				names = append(names, host.Name)
			}
		}
	}
	return names
}

// resolve finds the host that each name means: the one so named, or else the only one
// whose name is that in another letter case, or with a domain.
func (r roster) resolve(names []string) (hosts, unknown []string, err error) {
	alike := map[string][]string{}
	for _, host := range slices.Sorted(maps.Values(r)) {
		lower := strings.ToLower(host)
		alike["="+lower] = append(alike["="+lower], host)
		if short := hostlist.Short(lower); short != lower {
			alike["."+short] = append(alike["."+short], host)
		}
	}
	for _, name := range names {
		found := alike["="+strings.ToLower(name)]
		if slices.Contains(found, name) {
			found = []string{name}
		} else if found == nil {
			found = alike["."+strings.ToLower(name)]
		}
		switch len(found) {
		case 0:
			unknown = append(unknown, name)
		case 1:
			hosts = append(hosts, found[0])
		default:
			return nil, nil, fmt.Errorf("%s could mean %s; give the whole name", name, strings.Join(found, " or "))
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), unknown, nil
}

// choose returns the hosts of a cluster that a host list names, of which there must be one.
func (k *Keeper) choose(ctx context.Context, call *control.Call, cluster, text string) ([]string, error) {
	known, err := k.rosterOf(ctx, cluster)
	if err != nil {
		return nil, err
	}
	if host, isName := known[k.key(text)]; isName { // It may have a space or a bracket.
		return []string{host}, nil
	}
	list, err := hostlist.Parse(text)
	if err != nil {
		return nil, err
	}
	names, err := list.Expand(mostHosts)
	if err != nil {
		return nil, err
	}
	hosts, unknown, err := known.resolve(names)
	switch {
	case err != nil:
		return nil, err
	case len(hosts) == 0:
		return nil, fmt.Errorf("the cluster %s has no host %.200s; write a host list such as n[01-16], which is not a pattern", cluster, list)
	case len(unknown) > 0:
		call.Say("Passing over %.500s, which %s does not have.", hostlist.Fold(unknown), cluster)
	}
	return hosts, nil
}

// reporting returns when each of the hosts that count as up was last heard.
func (k *Keeper) reporting(cluster string, hosts []string) map[string]int64 {
	heard := map[string]int64{}
	polled := k.Aggregator.Grid().Cluster(cluster)
	if polled == nil || !polled.Reachable {
		return heard
	}
	chosen := map[string]bool{}
	for _, host := range hosts {
		chosen[k.key(host)] = true
	}
	for _, host := range polled.Hosts {
		if host.Up && chosen[k.key(host.Name)] {
			heard[host.Name] = host.Heard
		}
	}
	return heard
}

// heardAgain is by how many seconds a host must be heard later, as each poll reckons that afresh.
const heardAgain = 2

// awaitSilence waits for hosts that have just stopped to count as down, as until then
// their last values are recorded at each poll. It refuses hosts that are still heard.
func (k *Keeper) awaitSilence(ctx context.Context, call *control.Call, cluster string, hosts []string, advice string) error {
	began, first := time.Now().Unix(), k.reporting(cluster, hosts)
	if len(first) > 0 {
		call.Progress("Waiting to see that %s has fallen silent, which can take 80 seconds.", hostlist.Fold(slices.Collect(maps.Keys(first))))
	}
	for up := first; len(up) > 0; up = k.reporting(cluster, hosts) {
		// The next poll may bring a last heartbeat from before the command, which is no sign of life.
		maps.DeleteFunc(up, func(host string, heard int64) bool { return heard <= max(first[host], began)+heardAgain })
		if len(up) > 0 {
			return fmt.Errorf("%s is still reporting in %s, so nothing was changed; %s", hostlist.Fold(slices.Collect(maps.Keys(up))), cluster, advice)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
	return nil
}
