package upkeep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/health"
)

const (
	ledgerName    = "hosts.json"
	ledgerVersion = 1
	// mostChanges bounds the ledger of a site that forgets cloud hosts every day.
	mostChanges = 50_000
)

// A change is what was done to one host. Without a To, the host was forgotten.
type change struct {
	health.Rename
	Delete bool `json:"delete,omitempty"` // its history
}

func (c change) forgets() bool { return c.To == health.HostName{} }

// ledger is the changes to hosts that were made, oldest first, and those that are being made.
type ledger struct {
	Version int      `json:"version"`
	Done    []change `json:"done"`
	Begun   []change `json:"begun,omitempty"`

	path       string
	unreadable error // then the file is left alone, and no host is changed
}

func (l *ledger) load(stateDir string) {
	l.path = filepath.Join(stateDir, ledgerName)
	text, err := os.ReadFile(l.path)
	if err == nil {
		err = json.Unmarshal(text, l)
	}
	if err == nil && l.Version > ledgerVersion {
		err = errors.New("it is from a later release")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.Done, l.Begun = nil, nil
		l.unreadable = fmt.Errorf("cannot read %s: %w; restore or remove it, and restart gmetad", l.path, err)
	}
}

// save changes nothing if it fails.
func (l *ledger) save(done, begun []change) error {
	if l.unreadable != nil {
		return l.unreadable
	}
	text, err := json.Marshal(ledger{Version: ledgerVersion, Done: done, Begun: begun})
	if err == nil {
		err = disk.Replace(l.path, text)
	}
	if err == nil {
		l.Done, l.Begun = done, begun
	}
	return err
}

// complete adds what was begun to what is done, unless it only repeats that.
func (l *ledger) complete() error {
	latest := map[health.HostName]change{}
	for _, c := range l.Done {
		latest[c.From] = c
		delete(latest, c.To)
	}
	done := slices.Clone(l.Done)
	for _, c := range l.Begun {
		if before, repeated := latest[c.From]; !repeated || before.To != c.To {
			done = append(done, c)
		}
	}
	// Those that were forgotten matter less, as the health history needs the others.
	extra := len(done) - mostChanges
	done = slices.DeleteFunc(done, func(c change) bool {
		if extra > 0 && c.forgets() {
			extra--
			return true
		}
		return false
	})
	return l.save(done, nil)
}

func (k *Keeper) publishRenames() {
	var renames []health.Rename
	for _, c := range k.ledger.Done {
		if !c.forgets() {
			renames = append(renames, c.Rename)
		}
	}
	k.Tracker.SetRenames(renames)
}
