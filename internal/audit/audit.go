// Package audit records who changed what, from the frontend or the command line.
package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// FileName is the record's name in state_dir. It holds one JSON object on each line.
	FileName = "changes.log"
	version  = 1
	// rotateAt is the size at which the file takes the place of the one before it.
	rotateAt = 32 << 20
)

// Change is one line of the record.
type Change struct {
	Version int    `json:"version"`
	Time    string `json:"time"`
	User    string `json:"user"`
	From    string `json:"from"` // an address, or "command line"
	Change  string `json:"change"`
}

// Log appends changes to a file, and repeats them in the daemon's log.
type Log struct {
	path string
	log  *slog.Logger
	mu   sync.Mutex
}

// New returns the record of a state directory.
func New(stateDir string, log *slog.Logger) *Log {
	return &Log{path: filepath.Join(stateDir, FileName), log: log}
}

// Record notes a change that has been made. If the disk refuses it, the daemon's log still has it.
func (l *Log) Record(user, from, change string) {
	l.log.Info("changed", "user", user, "from", from, "change", change)
	if err := l.append(Change{version, time.Now().UTC().Format(time.RFC3339), user, from, change}); err != nil {
		l.log.Error("cannot record a change", "error", err)
	}
}

func (l *Log) append(change Change) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if info, err := os.Stat(l.path); err == nil && info.Size() >= rotateAt {
		if err := os.Rename(l.path, l.path+".1"); err != nil {
			return err
		}
	}
	// It may name private clusters.
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	lines := json.NewEncoder(file)
	lines.SetEscapeHTML(false)
	return errors.Join(cmp.Or(lines.Encode(change), file.Sync()), file.Close())
}
