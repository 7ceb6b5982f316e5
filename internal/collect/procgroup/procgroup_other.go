//go:build !unix

// Package procgroup ends only the child itself, where there are no process groups.
package procgroup

import "os/exec"

// Isolate does nothing.
func Isolate(*exec.Cmd) {}

// Kill ends a started child.
func Kill(cmd *exec.Cmd) { _ = cmd.Process.Kill() }

// Shell returns the arguments that run a command line.
func Shell(line string) []string { return []string{"cmd", "/C", line} }
