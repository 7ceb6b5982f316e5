package upkeep

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ganglion/ganglion/internal/backup"
	"github.com/ganglion/ganglion/internal/control"
)

// These are in state_dir.
const (
	historyDir  = "history"
	snapshotDir = "history.snapshot"
)

// backUp sends everything. The history store goes as it was at one moment. The RRD files are
// then no older than that, so a restored gmetad brings them level from the store's log.
func (k *Keeper) backUp(ctx context.Context, call *control.Call, _ struct{}) error {
	snapshot := filepath.Join(k.StateDir, snapshotDir)
	k.removeSnapshot()
	defer k.removeSnapshot()
	if err := k.History.Snapshot(snapshot); err != nil {
		return fmt.Errorf("cannot take a snapshot of the history, which needs a little room in state_dir: %w", err)
	}
	k.settle(ctx, call.Progress)
	rrds, web := k.OtherDirs()
	sources := []backup.Source{
		{Dir: k.StateDir, As: backup.State, Skip: isTransient},
		{Dir: snapshot, As: path.Join(backup.State, historyDir)},
		{Dir: web, As: backup.Web},
	}
	if rrds != "" {
		sources = append(sources, backup.Source{Dir: rrds, As: backup.RRDs})
	}
	return backup.Send(ctx, call, sources...)
}

// isTransient leaves out the live store, and the log that would take the copied RRD files back in time.
func isTransient(name string) bool {
	return name == historyDir || backup.IsMarker(name) || strings.HasPrefix(name, "redo-")
}

func (k *Keeper) removeSnapshot() {
	if err := os.RemoveAll(filepath.Join(k.StateDir, snapshotDir)); err != nil {
		k.Log.Warn("cannot remove a backup's snapshot", "error", err)
	}
}
