package upkeep

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/history"
	"github.com/ganglion/ganglion/internal/history/row"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	largestHosts = 10
	// firstMeasure leaves time for the first polls' files to be made.
	firstMeasure = 5 * time.Second
	// A measure is followed by a rest of this many times its length, and of at least leastRest.
	restFactor  = 300
	leastRest   = 15 * time.Second
	longestRest = 6 * time.Hour
)

type diskWatch struct {
	latest atomic.Pointer[model.DiskUse]
	stale  chan struct{}
	trends map[string]*trend // by directive
}

func (w *diskWatch) remeasure() {
	select {
	case w.stale <- struct{}{}:
	default:
	}
}

// DiskUse returns the latest measure, or nil before the first.
func (k *Keeper) DiskUse() *model.DiskUse { return k.disk.latest.Load() }

func (k *Keeper) watchDisk(ctx context.Context) {
	k.disk.trends = map[string]*trend{}
	var use model.DiskUse
	due := time.Now()
	for pause := firstMeasure; ; pause = leastRest {
		select {
		case <-ctx.Done():
			return
		case <-k.disk.stale:
			due = time.Now()
		case <-time.After(pause):
		}
		if began := time.Now(); !began.Before(due) {
			use = k.measure(ctx)
			due = began.Add(min(restFactor*time.Since(began), longestRest))
		}
		use.Disks = k.disks(time.Now().Unix())
		k.disk.latest.Store(new(use))
	}
}

// measure passes over what it cannot read, which is the stores' to report.
func (k *Keeper) measure(ctx context.Context) model.DiskUse {
	hosts := map[history.Key]model.DiskShare{}
	var packed int64
	for key, bytes := range k.History.Usage() {
		hosts[key], packed = model.DiskShare{History: bytes}, packed+bytes
	}
	if k.Tree != nil {
		clusters, _ := k.Tree.Stored(ctx, "", "")
		for _, cluster := range append(clusters, "") {
			var names []string
			if cluster != "" {
				names, _ = k.Tree.Stored(ctx, cluster, "")
			}
			for _, host := range append(names, "") {
				if ctx.Err() != nil {
					return model.DiskUse{}
				}
				key := history.Key{Cluster: cluster, Host: k.key(host)}
				share := hosts[key]
				files, _ := k.Tree.Files(cluster, host)
				for _, file := range files {
					share.RRDs += file.Bytes
				}
				hosts[key] = share
			}
		}
	}
	use := shareOut(hosts)
	use.Measured, use.Other = time.Now().Unix(), use.Other+max(0, k.stateBytes()-packed)
	return use
}

func shareOut(hosts map[history.Key]model.DiskShare) (use model.DiskUse) {
	clusters := map[string]model.DiskShare{}
	for key, share := range hosts {
		if key.Cluster == "" {
			use.Other += share.Bytes()
			continue
		}
		sum := clusters[key.Cluster]
		clusters[key.Cluster] = model.DiskShare{Cluster: key.Cluster, History: sum.History + share.History, RRDs: sum.RRDs + share.RRDs}
		if share.Cluster, share.Host = key.Cluster, key.Host; key.Host != "" && !row.IsOwn(key.Host) {
			use.Hosts = append(use.Hosts, share)
		}
	}
	largestFirst := func(a, b model.DiskShare) int {
		return cmp.Or(cmp.Compare(b.Bytes(), a.Bytes()), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Host, b.Host))
	}
	use.Clusters = slices.SortedFunc(maps.Values(clusters), largestFirst)
	slices.SortFunc(use.Hosts, largestFirst)
	use.Hosts = slices.Clone(use.Hosts[:min(len(use.Hosts), largestHosts)])
	return use
}

func (k *Keeper) stateBytes() (bytes int64) {
	_ = filepath.WalkDir(k.StateDir+"/", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // Files come and go.
		}
		if entry.Name() == snapshotDir {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && filepath.Ext(entry.Name()) != ".rrd" {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

// disks lists the file systems that gmetad writes to, each once.
func (k *Keeper) disks(now int64) (disks []model.Disk) {
	places := [][2]string{{"state_dir", k.StateDir}}
	if k.Tree != nil {
		places = append(places, [2]string{"rrd_rootdir", k.Tree.Store.Root()})
	}
	var first unix.Stat_t
	for _, place := range places {
		var stat unix.Stat_t
		var space unix.Statfs_t
		if unix.Stat(place[1], &stat) != nil || unix.Statfs(place[1], &space) != nil || len(disks) > 0 && stat.Dev == first.Dev {
			continue
		}
		unit := int64(space.Bsize) //nolint:unconvert // Its type differs between systems.
		disk := model.Disk{Holds: place[0], Total: int64(space.Blocks) * unit, Free: int64(space.Bavail) * unit}
		if k.disk.trends[disk.Holds] == nil {
			k.disk.trends[disk.Holds] = &trend{}
		}
		disk.Watched, disk.FullAt = k.disk.trends[disk.Holds].forecast(now, disk.Free)
		first, disks = stat, append(disks, disk)
	}
	return disks
}
