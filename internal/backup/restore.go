package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ganglion/ganglion/internal/disk"
)

// These files in state_dir name the backup that is being restored, or was.
const (
	unfinishedName = "restoring"
	finishedName   = "restored"
)

// ErrRestored means that this backup is already in place.
var ErrRestored = errors.New("this backup has already been restored here")

// Target is where a backup goes.
type Target struct {
	Dirs     map[string]string // by part
	UID, GID int               // of the files; -1 leaves them the caller's
}

// CheckWhole refuses a state directory into which a restore was begun and not finished.
func CheckWhole(stateDir string) error {
	if _, err := os.Stat(filepath.Join(stateDir, unfinishedName)); err == nil {
		return fmt.Errorf("a restore into %s did not finish; run gmetad --restore again", stateDir)
	}
	return nil
}

// IsMarker reports whether a name in state_dir is a restore's own, and so no part of a backup.
func IsMarker(name string) bool { return name == unfinishedName || name == finishedName }

// Restore copies a backup to directories that hold nothing, or finishes doing so. It checks
// each file against its checksum.
func Restore(ctx context.Context, dir string, target Target, progress func(files int, bytes int64)) (Manifest, error) {
	m, err := readManifest(dir)
	if err != nil {
		return m, err
	}
	folder, stateDir := filepath.Join(dir, m.Folder), target.Dirs[State]
	if done, _ := os.ReadFile(filepath.Join(stateDir, finishedName)); string(done) == m.Folder {
		return m, ErrRestored
	}
	if err := m.checkSizes(folder); err != nil {
		return m, err
	}
	switch begun, err := os.ReadFile(filepath.Join(stateDir, unfinishedName)); {
	case err != nil:
		if err := target.checkEmpty(m); err != nil {
			return m, err
		}
	case string(begun) != m.Folder:
		return m, fmt.Errorf("another backup was partly restored here; empty %s and %s first", stateDir, target.Dirs[RRDs])
	}

	roots := map[string]*os.Root{}
	for _, part := range []string{RRDs, State, Web} {
		if roots[part], err = target.open(part); err != nil {
			return m, err
		}
		defer func() { _ = roots[part].Close() }()
	}
	if err := disk.Replace(filepath.Join(stateDir, unfinishedName), []byte(m.Folder)); err != nil {
		return m, err
	}
	files, bytes := 0, int64(0)
	for _, e := range m.Entries {
		if ctx.Err() != nil {
			return m, errors.New("interrupted; run the command again to finish it")
		}
		part, name, _ := strings.Cut(string(e.Name), "/")
		if roots[part] == nil || !filepath.IsLocal(name) {
			return m, fmt.Errorf("the backup lists %q, which belongs nowhere", e.Name)
		}
		if err := errors.Join(e.restore(folder, roots[part], name), roots[part].Lchown(name, target.UID, target.GID)); err != nil {
			return m, err
		}
		if !e.Mode.IsDir() {
			files, bytes = files+1, bytes+e.Size
			progress(files, bytes)
		}
	}
	makeDurable()
	return m, errors.Join(roots[State].Rename(unfinishedName, finishedName), disk.SyncDir(stateDir))
}

func (m Manifest) checkSizes(folder string) error {
	for _, e := range m.Entries {
		if info, err := os.Stat(filepath.Join(folder, string(e.Name))); !e.Mode.IsDir() && (err != nil || info.Size() != e.Size) {
			return fmt.Errorf("the backup is damaged: %s is missing, unreadable or not its right size", filepath.Join(folder, string(e.Name)))
		}
	}
	return nil
}

// checkEmpty lets the web's directory hold other files, as it may be ganglia-web's.
func (t Target) checkEmpty(m Manifest) error {
	occupied := func(path string) error {
		return fmt.Errorf("there is already data here, such as %s; move it aside, as a restore overwrites nothing", path)
	}
	for _, e := range m.Entries {
		if name, isWeb := strings.CutPrefix(string(e.Name), Web+"/"); isWeb && !e.Mode.IsDir() {
			if _, err := os.Lstat(filepath.Join(t.Dirs[Web], name)); err == nil {
				return occupied(filepath.Join(t.Dirs[Web], name))
			}
		}
	}
	for _, part := range []string{State, RRDs} {
		// With the slash, a link to a directory is followed.
		err := filepath.WalkDir(t.Dirs[part]+"/", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case entry != nil && entry.Name() == "lost+found":
				return fs.SkipDir
			case err == nil && entry.Type().IsRegular():
				return occupied(path)
			}
			return unlessGone(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t Target) open(part string) (*os.Root, error) {
	dir := t.Dirs[part]
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.Chown(dir, t.UID, t.GID); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func (e entry) restore(folder string, root *os.Root, name string) error {
	if e.Mode.IsDir() {
		return errors.Join(root.MkdirAll(name, 0o700), root.Chmod(name, e.Mode.Perm()))
	}
	file, err := os.Open(filepath.Join(folder, string(e.Name)))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_ = root.Remove(name) // An interrupted restore may have left it read-only.
	_, sum, err := writeFile(root, name, e.Mode, info.ModTime(), file)
	if err == nil && sum != e.CRC32 {
		err = fmt.Errorf("the backup is damaged: %s does not match its checksum", file.Name())
	}
	return err
}
