package daemon

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// UnmapProgram lets go of the program's own pages. Initializing each linked package has
// mapped most of them, as the kernel maps a page's neighbours with it, though few are needed
// again. Those come back from the page cache, and the kernel is free to reuse the rest.
func UnmapProgram() {
	program, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, r := range pristineRanges(string(smaps), program) {
		// Recent kernels cache a new file in pieces of up to 2 MB, and map a whole piece for one page,
		// as far as the mapping goes. Harmless advice on every other stripe makes short mappings.
		for start := r.start + stripe; start < r.end; start += 2 * stripe {
			advise(start, min(start+stripe, r.end), unix.MADV_DONTDUMP)
		}
		advise(r.start, r.end, unix.MADV_DONTNEED)
	}
}

const stripe = 128 << 10

func advise(start, end, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, advice)
}

type addressRange struct{ start, end uintptr }

// pristineRanges returns the read-only mappings of a file that hold nothing but the file's own
// bytes. In another, such as one that was relocated, dropping a page would lose what was written to it.
func pristineRanges(smaps, path string) (ranges []addressRange) {
	var candidate addressRange
	for line := range strings.Lines(smaps) {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case !strings.HasSuffix(first, ":"):
			candidate = addressRange{}
			if path != "" && strings.HasPrefix(rest, "r-") && strings.HasSuffix(rest, " "+path) {
				_, _ = fmt.Sscanf(first, "%x-%x", &candidate.start, &candidate.end)
			}
		case (first == "Anonymous:" || first == "Swap:") && strings.TrimSpace(rest) != "0 kB":
			candidate = addressRange{}
		case first == "VmFlags:" && candidate.end != 0:
			ranges = append(ranges, candidate)
		}
	}
	return ranges
}
