package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/disk"
)

const ledgerVersion = 1

// savedLedger is a receiver's file, as JSON.
type savedLedger struct {
	Version int                   `json:"version"`
	Began   int64                 `json:"began"`
	Entries map[string]savedEntry `json:"entries"`
	Sent    []Record              `json:"sent"`
}

type savedEntry struct {
	entry
	// Alert is enough of it to say that it ended, should the feed no longer have it by then.
	Alert *alert.Alert `json:"alert"`
}

func (l *ledger) saved(sent []Record) savedLedger {
	saved := savedLedger{Version: ledgerVersion, Began: l.began, Entries: make(map[string]savedEntry, len(l.entries)), Sent: sent}
	for id, e := range l.entries {
		a := e.alert
		saved.Entries[id] = savedEntry{*e, &alert.Alert{
			ID: id, Labels: a.Labels, Annotations: map[string]string{alert.Summary: a.Annotations[alert.Summary]},
			State: a.State, Since: a.Since, Ended: a.Ended, Ending: a.Ending, Cause: alert.Cause{Kind: a.Cause.Kind},
		}}
	}
	return saved
}

// ledgerFile keeps one receiver's ledger across restarts.
type ledgerFile struct {
	path, receiver string
	outage         outage
}

func newLedgerFile(options Options, d destination) *ledgerFile {
	return &ledgerFile{path: filepath.Join(options.Dir, d.id+".json"), receiver: d.name, outage: outage{log: options.Log}}
}

// load starts afresh if the file cannot be read, since to tell twice is better than not to tell.
func (f *ledgerFile) load(policy policy, now time.Time) (ledger, []Record) {
	l := ledger{began: now.Unix(), entries: map[string]*entry{}, changed: true}
	var saved savedLedger
	content, err := os.ReadFile(f.path)
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	if err == nil && saved.Version != ledgerVersion {
		err = fmt.Errorf("it is of version %d", saved.Version)
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.outage.log.Warn("cannot read what was sent before, so whatever fires is sent again", "file", f.path, "error", err)
			_ = os.Rename(f.path, f.path+".damaged")
		}
		return l, nil
	}
	l.began, l.changed = saved.Began, false
	for id, s := range saved.Entries {
		if s.Alert == nil || s.Alert.ID != id {
			continue
		}
		e := s.entry
		e.alert, e.group, e.seen = s.Alert, groupLabels(s.Alert).String(), now
		if policy.program {
			e.At = 0
		}
		l.entries[id] = &e
	}
	return l, slices.DeleteFunc(saved.Sent, func(r Record) bool { return r.Error != "" })
}

// startSaving returns a function that saves without waiting for the disk, and one that ends that and waits.
func (f *ledgerFile) startSaving() (save func(savedLedger), flush func()) {
	latest, stopped := make(chan savedLedger, 1), make(chan struct{})
	go func() {
		defer close(stopped)
		var saved savedLedger
		var retry <-chan time.Time
		for {
			select {
			case next, open := <-latest:
				if !open {
					return
				}
				saved = next
			case <-retry:
			}
			if retry = time.After(slowestRetry); f.write(saved) {
				saved, retry = savedLedger{}, nil
			}
		}
	}()
	save = func(saved savedLedger) {
		select {
		case <-latest:
		default:
		}
		latest <- saved
	}
	return save, func() { close(latest); <-stopped }
}

func (f *ledgerFile) write(saved savedLedger) bool {
	content, err := json.Marshal(saved)
	if err == nil {
		err = disk.Replace(f.path, content, renameio.WithPermissions(0o600))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err // The path is of a temporary file, which is another at each try.
	}
	if err != nil {
		f.outage.fail("cannot save what was sent; check state_dir", f.receiver, err)
	} else {
		f.outage.end()
	}
	return err == nil
}
