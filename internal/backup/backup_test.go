package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func quietly(int, int64) {}

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !IsMarker(entry.Name()) {
			content, _ := os.ReadFile(path)
			files[strings.TrimPrefix(path, dir+"/")] = string(content)
		}
		return nil
	})
	return files
}

// store backs up a tree that has its state within it, as by default.
func store(t *testing.T, site, dir string) (Manifest, error) {
	return Store(dir, func(w io.Writer) error {
		return Send(t.Context(), w,
			Source{Dir: filepath.Join(site, ".state"), As: State, Skip: func(name string) bool { return name == "journal" }},
			Source{Dir: filepath.Join(site, ".state/web"), As: Web}, Source{Dir: site, As: RRDs}, Source{Dir: filepath.Join(site, "absent"), As: Web})
	}, quietly)
}

func emptyMachine(t *testing.T) (string, Target) {
	dir := t.TempDir()
	return dir, Target{map[string]string{State: dir + "/s", RRDs: dir + "/r", Web: dir + "/w"}, -1, -1}
}

func smallBackup(t *testing.T) (dir string, m Manifest) {
	dir = t.TempDir()
	m, err := store(t, write(t, t.TempDir(), map[string]string{".state/key": "secret", "c/h/m.rrd": "rows"}), dir)
	if err != nil {
		t.Fatal(err)
	}
	return dir, m
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestEverythingComesBackInAnotherLayout(t *testing.T) {
	site := write(t, t.TempDir(), map[string]string{".state/key": "secret", ".state/journal": "no", ".state/web/view.json": "{}", "c/h/caf\xe9.rrd": "rows"})
	elsewhere := write(t, t.TempDir(), map[string]string{"h/m.rrd": "linked"})
	if err := errors.Join(os.Symlink(elsewhere, site+"/far"), os.Symlink(site+"/c", site+"/c/h/loop")); err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "new")
	for range 2 {
		if _, err := store(t, site, dir); err != nil {
			t.Fatal(err)
		}
	}
	if kept, _ := os.ReadDir(dir); len(kept) != 2 {
		t.Errorf("the backup's directory holds %v", kept)
	}
	machine, target := emptyMachine(t)
	if _, err := Restore(t.Context(), dir, target, quietly); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"s/key": "secret", "w/view.json": "{}", "r/c/h/caf\xe9.rrd": "rows", "r/far/h/m.rrd": "linked"}
	if diff := cmp.Diff(want, read(machine)); diff != "" {
		t.Error(diff)
	}
	if key, err := os.Stat(machine + "/s/key"); err != nil || key.Mode().Perm() != 0o600 || CheckWhole(target.Dirs[State]) != nil {
		t.Errorf("%v, %v", key, err)
	}
	if _, err := Restore(t.Context(), dir, target, quietly); !errors.Is(err, ErrRestored) {
		t.Errorf("a second time: %v", err)
	}
}

func TestABackupThatFailsLeavesTheOneBefore(t *testing.T) {
	dir, _ := smallBackup(t)
	before := read(dir)
	_, err := Store(dir, func(w io.Writer) error {
		return errors.Join(Send(t.Context(), w), errors.New("gmetad stopped"))
	}, quietly)
	expectError(t, err, "gmetad stopped")
	if diff := cmp.Diff(before, read(dir)); diff != "" {
		t.Error(diff)
	}
	_, err = store(t, t.TempDir(), write(t, t.TempDir(), map[string]string{"thesis.tex": ""}))
	expectError(t, err, "holds other things")
}

func TestAnInterruptedRestoreIsFinishedByTheNext(t *testing.T) {
	dir, _ := smallBackup(t)
	machine, target := emptyMachine(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := Restore(ctx, dir, target, func(int, int64) { interrupt() })
	expectError(t, err, "interrupted")
	expectError(t, CheckWhole(target.Dirs[State]), "did not finish")
	if _, err := Restore(t.Context(), dir, target, quietly); err != nil || len(read(machine)) != 2 || CheckWhole(target.Dirs[State]) != nil {
		t.Errorf("%v, %v", read(machine), err)
	}
}

func TestARestoreRefusesDataInTheWayAndDamage(t *testing.T) {
	dir, m := smallBackup(t)
	restore := func(dir string, present map[string]string) error {
		machine, target := emptyMachine(t)
		write(t, machine, present)
		_, err := Restore(t.Context(), dir, target, quietly)
		return err
	}
	expectError(t, restore(dir, map[string]string{"r/c/h/other.rrd": "mine"}), "already data")
	expectError(t, restore(t.TempDir(), nil), "no finished backup")
	write(t, dir, map[string]string{m.Folder + "/state/key": "sekret"})
	expectError(t, restore(dir, nil), "checksum")
	write(t, dir, map[string]string{m.Folder + "/state/key": "short"})
	expectError(t, restore(dir, nil), "right size")
}

func TestEverythingRestoredBelongsToGmetadsUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	dir, snapshot := t.TempDir(), write(t, t.TempDir(), map[string]string{"log/1": "rows"})
	_, err := Store(dir, func(w io.Writer) error { return Send(t.Context(), w, Source{Dir: snapshot, As: State + "/history"}) }, quietly)
	machine, target := emptyMachine(t)
	target.UID, target.GID = 1234, 1234
	if _, failure := Restore(t.Context(), dir, target, quietly); err != nil || failure != nil {
		t.Fatal(err, failure)
	}
	for _, name := range []string{"r", "s", "s/history", "s/history/log", "s/history/log/1"} {
		if info, err := os.Stat(filepath.Join(machine, name)); err != nil || info.Sys().(*syscall.Stat_t).Uid != 1234 {
			t.Errorf("%s is not the user's: %v", name, err)
		}
	}
}
