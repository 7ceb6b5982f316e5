//go:build !unix

package netserve

// DescriptorShare is ample on a system that sets a process no limit.
func DescriptorShare() int { return 1 << 17 }
