//go:build !unix

package python

import "os/exec"

// Without process groups, only the interpreter itself can be ended.

func isolate(*exec.Cmd) {}

func killStragglers(*exec.Cmd) {}
