package audit

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachChangeIsOneLineAndAFullFileIsKept(t *testing.T) {
	dir := t.TempDir()
	path, log := filepath.Join(dir, FileName), New(dir, slog.New(slog.DiscardHandler))
	log.Record("ann", "192.0.2.1", "first")
	if err := os.Truncate(path, rotateAt); err != nil {
		t.Fatal(err)
	}
	log.Record("ann", "192.0.2.1", "two\nlines")
	log.Record("bob", "command line", "third")

	text, _ := os.ReadFile(path)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	var change Change
	if err := json.Unmarshal([]byte(lines[0]), &change); err != nil || len(lines) != 2 || change.User != "ann" || change.Change != "two\nlines" {
		t.Errorf("%s: %v", text, err)
	}
	if old, err := os.Stat(path + ".1"); err != nil || old.Size() != rotateAt || old.Mode().Perm() != 0o600 {
		t.Errorf("the earlier file: %v, %v", old, err)
	}
}

func TestADiskThatRefusesLeavesTheChangeInTheLog(t *testing.T) {
	var said strings.Builder
	New(filepath.Join(t.TempDir(), "missing"), slog.New(slog.NewTextHandler(&said, nil))).Record("ann", "192.0.2.1", "deleted")
	if !strings.Contains(said.String(), "user=ann from=192.0.2.1 change=deleted") || !strings.Contains(said.String(), "cannot record") {
		t.Error(said.String())
	}
}
