package daemon

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatAreTheFilesOwnAreUnmapped(t *testing.T) {
	mapping := func(heading, anonymous, swap string) string {
		return heading + "\nRss:      64 kB\nAnonymous:    " + anonymous + " kB\nSwap:    " + swap + " kB\nVmFlags: rd mr\n"
	}
	smaps := mapping("1000-2000 r-xp 00000000 fe:00 7    /my bin/gmond", "0", "0") +
		mapping("2000-3000 r--p 00001000 fe:00 7    /my bin/gmond", "4", "0") +
		mapping("3000-4000 r--p 00002000 fe:00 7    /my bin/gmond", "0", "4") +
		mapping("4000-5000 rw-p 00003000 fe:00 7    /my bin/gmond", "0", "0") +
		mapping("5000-6000 r--p 00004000 fe:00 7    /my bin/gmond", "0", "0") +
		mapping("6000-7000 r--p 00000000 00:00 0", "0", "0") +
		mapping("7000-8000 r-xp 00000000 fe:00 8    /lib/libc.so", "0", "0")
	if got := pristineRanges(smaps, "/my bin/gmond"); !slices.Equal(got, []addressRange{{0x1000, 0x2000}, {0x5000, 0x6000}}) {
		t.Errorf("got %x", got)
	}
	UnmapProgram() // and the rest of the tests still run
}
