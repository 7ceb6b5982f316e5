//go:build !linux

package daemon

// UnmapProgram does nothing but on Linux.
func UnmapProgram() {}
