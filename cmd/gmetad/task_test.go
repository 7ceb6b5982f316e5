package main

import (
	"strings"
	"testing"
)

func TestMistakenCommandLinesAreExplained(t *testing.T) {
	for line, want := range map[string]string{
		"-f -d 2 stray":                      "",
		"--check -f":                         "",
		"--retire n1 --cluster a -c x":       "",
		"--retire n1 --acknowledge":          "two commands",
		"--retire n1":                        "--retire needs --cluster; write --retire=",
		"--retire n1 --cluster=":             "--cluster is empty",
		"--retire n1 --cluster a -f":         "--foreground does not go with --retire",
		"--retire n1 --cluster a --check":    "--check does not go with --retire",
		"--instance etcd":                    "--instance goes with --retire or --acknowledge",
		"--retire n1 n2 --cluster a":         `"n2" belongs to no option`,
		"--acknowledge --instance a -c file": "needs --cluster",
	} {
		var said strings.Builder
		c := command(&options{})
		_, failed := c.Parse(strings.Fields(line), &said, &said)
		if !failed {
			if _, err := chooseTask(c, tasks()); err != nil {
				failed = true
				said.WriteString(err.Error())
			}
		}
		if failed != (want != "") || !strings.Contains(said.String(), want) {
			t.Errorf("%s: %q, want %q", line, &said, want)
		}
	}
}
