package testbed

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Capture is one datagram that a stock Ganglia 3.7.2 program sent.
type Capture struct {
	Label    string // such as "gmetric-full.128"
	Datagram []byte
	Command  string // the shell command behind it
}

// Captures returns the recorded datagrams, in the order in which they were sent.
func Captures(t testing.TB) []Capture {
	t.Helper()
	table, err := os.ReadFile(filepath.Join(Root(), "xdrproto", "testdata", "packets.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	var captures []Capture
	for line := range strings.Lines(string(table)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Split(strings.TrimSpace(line), "\t")
		datagram, err := hex.DecodeString(fields[1])
		if err != nil {
			t.Fatal(err)
		}
		captures = append(captures, Capture{fields[0], datagram, fields[2]})
	}
	return captures
}
