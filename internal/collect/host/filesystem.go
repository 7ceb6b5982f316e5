package host

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

type spaceTotals struct{ gigabytes, freeGigabytes, fullestPercent float64 }

// DiskSpace is stock's disk_module. A file system that has hung counts with its
// last known figures, so that the totals do not dip. Without any they are unknown.
func DiskSpace(storage Storage) table.Table {
	all := &surveyor{storage: storage, choose: fillable}
	read := func(ctx context.Context) (map[string]spaceTotals, error) {
		probes, err := all.survey(ctx)
		if probes == nil {
			return nil, err
		}
		return map[string]spaceTotals{"": addSpace(probes)}, err
	}
	type column = table.Column[spaceTotals]
	size := table.Kind{Group: "disk", Type: "double", Units: "GB", Format: "%.3f", TMax: 180}
	percent := table.Kind{Group: "disk", Type: "float", Units: "%", Format: "%.1f", TMax: 180}
	return table.Partial(read,
		column{Metric: size.Every(1200).Metric("disk_total", "", "Total available disk space"), Gauge: func(t spaceTotals) float64 { return t.gigabytes }},
		column{Metric: size.Metric("disk_free", "", "Total free disk space"), Gauge: func(t spaceTotals) float64 { return t.freeGigabytes }},
		column{Metric: percent.Metric("part_max_used", "", "Maximum percent used for all partitions"), Gauge: func(t spaceTotals) float64 { return t.fullestPercent }})
}

// fillable keeps the mounts of each pool that can be written somewhere.
func fillable(mounts []machine.Mount) []machine.Mount {
	writable := map[string]bool{}
	for _, mount := range mounts {
		writable[poolOf(mount)] = writable[poolOf(mount)] || !mount.ReadOnly
	}
	return slices.DeleteFunc(mounts, func(mount machine.Mount) bool { return !writable[poolOf(mount)] })
}

// addSpace counts each pool once. A ZFS dataset reports its own data and the free
// space that it shares with the others, so a pool is all the data and that space.
func addSpace(probes map[string]*probe) (totals spaceTotals) {
	type pool struct {
		used, free float64
		topSeen    bool
	}
	pools := map[string]pool{}
	for _, probe := range probes {
		space, name := probe.last, poolOf(probe.mount)
		if probe.missing {
			totals.gigabytes, totals.freeGigabytes = math.NaN(), math.NaN()
		}
		if space.Bytes == 0 {
			continue
		}
		p := pools[name]
		p.used += space.Bytes - space.FreeBytes
		// Quotas and reservations change what the datasets below the top see as free.
		if probe.mount.Device == name {
			p.free, p.topSeen = space.FreeBytes, true
		} else if !p.topSeen {
			p.free = max(p.free, space.FreeBytes)
		}
		pools[name] = p
		if !probe.mount.ReadOnly { // It may reach its quota in a pool that has room.
			totals.fullestPercent = max(totals.fullestPercent, 100-freePercent(space))
		}
	}
	for _, p := range pools {
		totals.gigabytes += (p.used + p.free) / 1e9
		totals.freeGigabytes += p.free / 1e9
		totals.fullestPercent = max(totals.fullestPercent, 100*p.used/(p.used+p.free))
	}
	return totals
}

// AllFileSystems is fs_module of ganglia-modules-linux: every local file system.
func AllFileSystems(storage Storage) table.Table {
	return fileSystems(&surveyor{storage: storage, choose: slices.Clone[[]machine.Mount]})
}

// FileSystems is the same figures, and inodes, for each file system that
// can fill up and whose mount point is not ignored.
func FileSystems(storage Storage, ignored func(string) bool) table.Table {
	percent := table.Kind{Group: "disk", Type: "float", Units: "%", Format: "%.1f"}
	return fileSystems(&surveyor{storage: storage, choose: allBut(ignored)}, spaceColumn{
		Metric: percent.Metric("fs_inodes_free_pct_{}", "{} Inodes Free", "percentage of inodes free"),
		Gauge:  func(s machine.Space) float64 { return 100 * s.FreeInodes / s.Inodes },
	})
}

// allBut chooses the file systems that are neither images nor ignored.
func allBut(ignored func(string) bool) func([]machine.Mount) []machine.Mount {
	return func(mounts []machine.Mount) []machine.Mount {
		return slices.DeleteFunc(mounts, func(mount machine.Mount) bool { return mount.IsImage() || ignored(mount.Point) })
	}
}

type spaceColumn = table.Column[machine.Space]

func fileSystems(s *surveyor, more ...spaceColumn) table.Table {
	read := func(ctx context.Context) (map[string]machine.Space, error) {
		probes, err := s.survey(ctx)
		spaces := map[string]machine.Space{}
		taken := map[string]bool{}
		for _, point := range slices.Sorted(maps.Keys(probes)) {
			name := mountName(point)
			for taken[name] { // "/" and "/root", or "/a/b" and "/a_b"
				name += "_"
			}
			if taken[name] = true; probes[point].current {
				spaces[name] = probes[point].last
			}
		}
		return spaces, err
	}
	size := table.Kind{Group: "disk", Type: "float", Units: "bytes", Format: "%.0f", TMax: 90}
	return table.Devices(read, append([]spaceColumn{
		{Metric: size.Metric("fs_capacity_bytes_{}", "{} Capacity", "capacity in bytes"), Gauge: func(s machine.Space) float64 { return s.Bytes }},
		{Metric: size.Metric("fs_used_bytes_{}", "{} Space Used", "space used in bytes"), Gauge: func(s machine.Space) float64 { return s.Bytes - s.FreeBytes }},
		{Metric: size.In("%").Metric("fs_free_pct_{}", "{} Space Free", "percentage space free"), Gauge: freePercent},
	}, more...)...)
}

func freePercent(space machine.Space) float64 { return 100 * space.FreeBytes / space.Bytes }

func mountName(point string) string {
	if point == "/" {
		return "root"
	}
	return strings.ReplaceAll(strings.TrimPrefix(point, "/"), "/", "_")
}

// poolOf names the storage that a mount draws on. ZFS datasets share their pool's.
func poolOf(mount machine.Mount) string {
	if mount.Type == "zfs" {
		name, _, _ := strings.Cut(mount.Device, "/")
		return name
	}
	return mount.Device
}
