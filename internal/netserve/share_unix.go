//go:build unix

package netserve

import "golang.org/x/sys/unix"

// DescriptorShare is an eighth of the descriptors that the process may open. In
// gmetad each of four ports and the RRD store may take one share, and polls two.
func DescriptorShare() int {
	const ample = 1 << 20
	limit := unix.Rlimit{Cur: ample}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return max(int(min(limit.Cur, ample)/8), 2)
}
