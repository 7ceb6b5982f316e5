package rrd

import "golang.org/x/sys/unix"

// setLock conflicts with rrdtool's F_SETLK, but belongs to the open file, so it
// is not lost when another goroutine closes the same path.
const setLock = unix.F_OFD_SETLK
