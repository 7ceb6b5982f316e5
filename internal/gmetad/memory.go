package gmetad

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// availableMemory returns the least of the machine's memory, the cgroup's limit and the process's own.
func availableMemory() int64 {
	least := uint64(math.MaxInt64)
	for _, find := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := find(); err == nil {
			least = min(least, limit)
		}
	}
	var data unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &data) == nil {
		least = min(least, uint64(data.Cur)) //nolint:unconvert // It is signed on some systems.
	}
	return int64(least)
}
