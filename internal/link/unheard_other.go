//go:build !linux

package link

import "syscall"

// giveUpUnheard leaves it to the missing acknowledgements to end a connection that has been cut.
func giveUpUnheard(_, _ string, _ syscall.RawConn) error { return nil }
