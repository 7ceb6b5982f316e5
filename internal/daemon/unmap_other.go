//go:build !linux

package daemon

// UnmapStartup does nothing but on Linux.
func UnmapStartup() {}
