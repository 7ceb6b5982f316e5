package gmetad

import (
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/model"
)

// HeapLimit is where the collector should begin to work harder. The rest is for
// the program itself, the kernel's buffers and the heap's holes.
func HeapLimit() int64 { return availableMemory() / 4 * 3 }

// newBudget leaves out of the heap's limit what a gmetad of any size needs.
func newBudget() *budget.Budget {
	const overhead, least = 32 << 20, 16 << 20
	return budget.New(max(HeapLimit()-overhead, least))
}

func budgetStats(memory *budget.Budget) []model.Stat {
	usage := memory.Usage()
	return []model.Stat{
		{Name: "memory_budget_bytes", Help: "Memory that polls and requests may take together.", Units: "bytes", Value: float64(usage.Limit)},
		{Name: "memory_claimed_bytes", Help: "What they take of it now, by estimate.", Units: "bytes", Value: float64(usage.Used)},
		{Name: "memory_refusals", Help: "Times that a poll or a request found no room in it.", Counter: true, Value: float64(usage.Refused)},
	}
}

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
		least = min(least, dataLeft(uint64(data.Cur), statmAtStart())) //nolint:unconvert // It is signed on some systems.
	}
	return int64(least)
}

// statmAtStart is empty where there is no /proc.
var statmAtStart = sync.OnceValue(func() string {
	statm, _ := os.ReadFile("/proc/self/statm")
	return string(statm)
})

// dataLeft is what "ulimit -d" leaves for the heap. That limit counts pages that are
// mapped and never touched, of which the runtime begins with some 70 MB.
func dataLeft(limit uint64, statm string) uint64 {
	var other, pages uint64
	_, _ = fmt.Sscan(statm, &other, &other, &other, &other, &other, &pages)
	return limit - min(pages*uint64(os.Getpagesize()), limit/2)
}
