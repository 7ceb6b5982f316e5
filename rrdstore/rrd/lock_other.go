//go:build !linux

package rrd

import "golang.org/x/sys/unix"

const setLock = unix.F_SETLK
