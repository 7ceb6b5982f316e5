package link

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// giveUpUnheard ends a connection whose bytes go unanswered, about when gmetad gives it up. TCP would
// go on trying at ever longer pauses, and so be slow to notice that a cut has healed.
func giveUpUnheard(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(Silence.Milliseconds()))
	})
}
