package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/hostlist"
	"github.com/ganglion/ganglion/rrdstore"
)

// longestOverlap is for how many seconds an old and a new name may both have been up.
// An old name seems up for a little while after the new one appears.
const longestOverlap = 10 * 60

// HostJob is the arguments of forget, rename and move.
type HostJob struct {
	Cluster, Hosts string
	To             string // a name or a cluster
	DeleteHistory  bool
	DryRun         bool
}

func (k *Keeper) forget(ctx context.Context, call *control.Call, job HostJob) error {
	hosts, err := k.choose(ctx, call, job.Cluster, job.Hosts)
	if err != nil {
		return err
	}
	held, err := k.holdings(ctx, job.Cluster, hosts)
	if err != nil {
		return err
	}
	what := fmt.Sprintf("%s in %s", hostlist.Fold(hosts), job.Cluster)
	if job.DeleteHistory {
		call.Say("This deletes the history of %s: %s.", what, held)
	}
	if job.DryRun {
		call.Say("Would forget %s (%s). Nothing was changed.", what, count(len(hosts), "host"))
		return nil
	}
	if job.DeleteHistory {
		if err := k.awaitSilence(ctx, call, job.Cluster, hosts, "stop its gmond first"); err != nil {
			return err
		}
	}
	changes := make([]change, len(hosts))
	for i, host := range hosts {
		changes[i].From, changes[i].Delete = health.HostName{Cluster: job.Cluster, Host: host}, job.DeleteHistory
	}
	if job.DeleteHistory {
		what += " and deleted its history"
	}
	if err := k.carryOut(call, changes, "forgot "+what); err != nil {
		return err
	}
	call.Say("Forgot %s.", what)
	if !job.DeleteHistory && held.series > 0 {
		call.Say("Its history is kept: %s. --delete-history removes it.", held)
	}
	if up := k.reporting(job.Cluster, hosts); len(up) > 0 {
		call.Say("%s seemed up, and will be expected again unless stopped within ten minutes.", count(len(up), "host"))
	}
	return nil
}

func (k *Keeper) rename(ctx context.Context, call *control.Call, job HostJob) error {
	hosts, err := k.choose(ctx, call, job.Cluster, job.Hosts)
	if err != nil {
		return err
	}
	known, err := k.rosterOf(ctx, job.Cluster)
	if err != nil {
		return err
	}
	to, isKnown := known[k.key(job.To)]
	if !isKnown {
		to = job.To
		delete(known, k.key(hosts[0]))
		if similar, _, _ := known.resolve([]string{to}); len(similar) > 0 {
			return fmt.Errorf("there is no host %s, but there is %s; give the new name exactly as it is reported", to, similar[0])
		}
	}
	switch {
	case len(hosts) > 1:
		return fmt.Errorf("%s is %d hosts; rename one at a time", job.Hosts, len(hosts))
	case k.key(to) == k.key(hosts[0]):
		return fmt.Errorf("%s already has that name", hosts[0])
	case !isKnown && !isHostName(to):
		return fmt.Errorf("%q cannot be a host's name", to)
	}
	var renamed change
	renamed.From, renamed.To = health.HostName{Cluster: job.Cluster, Host: hosts[0]}, health.HostName{Cluster: job.Cluster, Host: to}
	return k.transfer(ctx, call, job, []change{renamed}, "rename", fmt.Sprintf("%s to %s in %s", hosts[0], to, job.Cluster))
}

func isHostName(name string) bool {
	odd := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune("[],/", r)
	}
	return len(name) <= 255 && strings.Trim(name, ".") != "" && name != rrdstore.SummaryDir && !strings.ContainsFunc(name, odd)
}

func (k *Keeper) move(ctx context.Context, call *control.Call, job HostJob) error {
	if job.To == job.Cluster {
		return errors.New("--cluster is where the hosts were, and --to where they are now; the two are the same")
	}
	hosts, err := k.choose(ctx, call, job.Cluster, job.Hosts)
	if err != nil {
		return err
	}
	there, err := k.rosterOf(ctx, job.To)
	if err != nil {
		return fmt.Errorf("%w, once a host has reported in it", err)
	}
	changes := make([]change, len(hosts))
	for i, host := range hosts {
		changes[i].From, changes[i].To = health.HostName{Cluster: job.Cluster, Host: host}, health.HostName{Cluster: job.To, Host: cmp.Or(there[k.key(host)], host)}
	}
	return k.transfer(ctx, call, job, changes, "move", fmt.Sprintf("%s from %s to %s", hostlist.Fold(hosts), job.Cluster, job.To))
}

// transfer is what renaming and moving share.
func (k *Keeper) transfer(ctx context.Context, call *control.Call, job HostJob, changes []change, verb, what string) error {
	var old, successors []string
	for _, c := range changes {
		old, successors = append(old, c.From.Host), append(successors, c.To.Host)
	}
	held, err := k.holdings(ctx, job.Cluster, old)
	if err == nil {
		err = k.checkSameMachines(ctx, changes)
	}
	if err != nil {
		return err
	}
	if job.DryRun {
		call.Say("Would %s %s, with %s. Nothing was changed.", verb, what, held)
		return nil
	}
	if err := k.awaitSilence(ctx, call, job.Cluster, old, verb+" it in its own configuration and restart its gmond first"); err != nil {
		return err
	}
	if err := k.carryOut(call, changes, verb+"d "+what); err != nil {
		return err
	}
	if held.series == 0 {
		call.Say("%s%sd %s; no history is left under the old name.", strings.ToUpper(verb[:1]), verb[1:], what)
		return nil
	}
	call.Say("%s%sd %s, with %s.", strings.ToUpper(verb[:1]), verb[1:], what, held)
	if missing := len(successors) - len(k.reporting(changes[0].To.Cluster, successors)); missing > 0 {
		call.Say("%s has yet to report there.", count(missing, "host"))
	}
	return nil
}

// checkSameMachines refuses to mix the histories of two machines, which could not be undone.
func (k *Keeper) checkSameMachines(ctx context.Context, changes []change) error {
	uptime, err := k.Tracker.Uptime(ctx, health.Range{To: time.Now().Unix() + 1})
	if err != nil {
		return err
	}
	for _, c := range changes {
		if both := upTogether(uptime.Hosts[c.From], uptime.Hosts[c.To]); both > longestOverlap {
			return fmt.Errorf("%s in %s and %s in %s were both up for %s, so their histories would be mixed; if that is not wanted, check the names, "+
				"or else forget one of them", c.From.Host, c.From.Cluster, c.To.Host, c.To.Cluster, health.Duration(both))
		}
	}
	return nil
}

func upTogether(a, b []health.HostSpan) (seconds int64) {
	for len(a) > 0 && len(b) > 0 {
		if a[0].State == health.Up && b[0].State == health.Up {
			seconds += max(0, min(a[0].End, b[0].End)-max(a[0].Start, b[0].Start))
		}
		if a[0].End < b[0].End {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return seconds
}

// holding is the history that some hosts have.
type holding struct {
	series, files int
	bytes         int64
}

func (h holding) String() string {
	return fmt.Sprintf("%d series and %s, about %s", h.series, count(h.files, "RRD file"), Size(h.bytes))
}

func (k *Keeper) holdings(ctx context.Context, cluster string, hosts []string) (held holding, err error) {
	usage := k.History.Usage()
	for _, host := range hosts {
		metrics, err := k.History.Stored(ctx, cluster, host)
		if err != nil {
			return held, err
		}
		files, err := k.rrdFiles(cluster, host)
		if err != nil {
			return held, err
		}
		for _, file := range files {
			metrics, held.bytes = append(metrics, file.Metric), held.bytes+file.Bytes
		}
		slices.Sort(metrics)
		held.series, held.files = held.series+len(slices.Compact(metrics)), held.files+len(files)
		held.bytes += usage[history.Key{Cluster: cluster, Host: k.key(host)}]
	}
	return held, nil
}
