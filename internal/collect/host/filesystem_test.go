package host

import (
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/collect/machine"
	"github.com/ganglion/ganglion/internal/collect/table"
)

// storage has file systems of 100 GB, of which /data has 10 free and the others 75.
type storage struct {
	mounts []machine.Mount
	hang   atomic.Pointer[chan struct{}] // makes /data wait
	asked  atomic.Int32                  // about /data
}

func (s *storage) Mounts() ([]machine.Mount, error) { return slices.Clone(s.mounts), nil }

func (s *storage) Space(point string) (machine.Space, error) {
	switch point {
	case "/private":
		return machine.Space{}, fs.ErrPermission
	case "/broken":
		return machine.Space{}, io.ErrUnexpectedEOF
	case "/data":
		s.asked.Add(1)
		if hang := s.hang.Load(); hang != nil {
			<-*hang
		}
		return machine.Space{Bytes: 100e9, FreeBytes: 10e9, Inodes: 8, FreeInodes: 1}, nil
	}
	return machine.Space{Bytes: 100e9, FreeBytes: 75e9}, nil
}

func mounted() *storage {
	return &storage{mounts: []machine.Mount{
		{Device: "/dev/a", Point: "/"},
		{Device: "/dev/b", Point: "/data"},
		{Device: "/dev/c", Point: "/root", ReadOnly: true},
		{Device: "/dev/d", Point: "/private"},
		{Device: "/dev/loop0", Point: "/snap/x", Type: "squashfs", ReadOnly: true},
		{Device: "tank", Point: "/tank", Type: "zfs"},
		{Device: "tank/home", Point: "/tank/home", Type: "zfs"},
	}}
}

func TestDiskSpace(t *testing.T) {
	collecttest.Read(t, DiskSpace(mounted())).Check(t, collecttest.Want{"disk_total": 325, "disk_free": 160, "part_max_used": 90})
}

func TestTotalsAreWholeOrUnknown(t *testing.T) {
	disks := mounted()
	disks.mounts = append(disks.mounts, machine.Mount{Device: "/dev/e", Point: "/broken"})
	reading, err := collecttest.Try(t, DiskSpace(disks))
	if reading.Check(t, collecttest.Want{"disk_total": nil, "disk_free": nil, "part_max_used": 90}); err == nil {
		t.Error("the failure is not reported")
	}
}

// datasets is a ZFS pool, as the gigabytes that each dataset holds and sees as free.
type datasets map[string][2]float64

func (d datasets) Mounts() (mounts []machine.Mount, _ error) {
	for name := range d {
		mounts = append(mounts, machine.Mount{Device: name, Point: "/" + name, Type: "zfs", ReadOnly: name == "tank/replica"})
	}
	return mounts, nil
}

func (d datasets) Space(point string) (machine.Space, error) {
	sizes := d[point[1:]]
	return machine.Space{Bytes: (sizes[0] + sizes[1]) * 1e9, FreeBytes: sizes[1] * 1e9}, nil
}

func TestAPoolIsAllItsDatasets(t *testing.T) {
	for _, c := range []struct {
		pool    datasets
		fullest int
	}{
		{datasets{"tank": {0, 10}, "tank/home": {50, 10}, "tank/replica": {40, 10}}, 90},
		{datasets{"tank": {0, 10}, "tank/reserved": {90, 30}}, 90},
		{datasets{"tank/home": {71, 10}, "tank/quota": {19, 1}}, 95},
	} {
		collecttest.Read(t, DiskSpace(c.pool)).Check(t, collecttest.Want{"disk_total": 100, "disk_free": 10, "part_max_used": c.fullest})
	}
}

func TestFileSystems(t *testing.T) {
	collecttest.Read(t, AllFileSystems(mounted())).Check(t, collecttest.Want{
		"fs_capacity_bytes_root": "100000000000", "fs_used_bytes_data": "90000000000", "fs_free_pct_data": 10,
		"fs_free_pct_root_": 75, "fs_free_pct_snap_x": 75, "fs_free_pct_private": nil,
	})
	collecttest.Read(t, FileSystems(mounted(), func(point string) bool { return point == "/tank" })).Check(t, collecttest.Want{
		"fs_inodes_free_pct_data": 12.5, "fs_inodes_free_pct_root": nil, "fs_free_pct_tank_home": 75,
		"fs_free_pct_snap_x": nil, "fs_free_pct_tank": nil,
	})
}

func TestHungMountIsSetAside(t *testing.T) {
	for _, c := range []struct {
		build        func(Storage) table.Table
		hung, normal collecttest.Want
	}{
		{DiskSpace, collecttest.Want{"disk_total": 325, "disk_free": 160}, collecttest.Want{"disk_total": 325}},
		{AllFileSystems, collecttest.Want{"fs_free_pct_data": nil, "fs_free_pct_tank": 75}, collecttest.Want{"fs_free_pct_data": 10}},
	} {
		synctest.Test(t, func(t *testing.T) {
			disks, release := mounted(), make(chan struct{})
			collector := c.build(disks)
			collecttest.Read(t, collector)
			disks.hang.Store(&release)
			var waited time.Duration
			for range 5 {
				time.Sleep(time.Minute)
				start := time.Now()
				reading, err := collecttest.Try(t, collector)
				waited += time.Since(start)
				reading.Check(t, c.hung)
				if err == nil || !strings.Contains(err.Error(), "/data does not answer") {
					t.Errorf("got error %v", err)
				}
			}
			if waited != mountPatience || disks.asked.Load() != 2 {
				t.Errorf("waited %v and asked %d times; want one wait and one stuck call", waited, disks.asked.Load())
			}
			close(release)
			time.Sleep(time.Minute)
			collecttest.Read(t, collector).Check(t, c.normal)
		})
	}
}
