// Package conf reads gmond.conf and gmetad.conf into typed, checked settings.
//
// [LoadGmond] and [LoadGmetad] return either complete settings, with every
// default filled in, or an [*Error] that names the file, line and cause. They
// read the file and its includes, and for gmetad any files in which ganglia-web
// names private clusters, and touch nothing else. Whatever is accepted
// but has no effect, or not the effect it appears to have, comes back as a
// [Warning], which the caller should show.
//
// Whether the paths, users and hosts that a file names exist is a separate
// question, answered by [Gmond.CheckMachine] and [Gmetad.CheckMachine].
//
// The package keeps no reference to the settings it returns.
package conf

import (
	_ "embed"
	"fmt"
)

// Where the programs look when no file is named.
const (
	GmondPath  = "/etc/ganglia/gmond.conf"
	GmetadPath = "/etc/ganglia/gmetad.conf"
)

// DefaultGmond is the built-in gmond.conf, which `gmond -t` prints.
//
//go:embed gmond.conf
var DefaultGmond string

// DefaultGmetad is a gmetad.conf that polls the gmond on the same machine.
//
//go:embed gmetad.conf
var DefaultGmetad string

// Pos is a place in a file. Line 0 means the file as a whole.
type Pos struct {
	File string
	Line int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Error is the reason why a file was refused.
type Error struct {
	Pos Pos
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Pos, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

func (p Pos) errorf(format string, args ...any) error {
	return &Error{p, fmt.Errorf(format, args...)}
}

// Warning is something in an accepted file that its owner should know.
type Warning struct {
	Pos  Pos
	Text string
}

func (w Warning) String() string { return fmt.Sprintf("%s: warning: %s", w.Pos, w.Text) }
