package backup

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ganglion/ganglion/internal/disk"
)

// Store keeps in a directory the stream that fetch writes. An earlier backup there stays
// whole until this one is, and is then removed.
func Store(dir string, fetch func(io.Writer) error, progress func(files int, bytes int64)) (Manifest, error) {
	unlock, err := claim(dir)
	if err != nil {
		return Manifest{}, err
	}
	defer unlock()
	m := Manifest{Version: manifestVersion, Made: time.Now().UTC()}
	m.Folder = m.Made.Format(folderLayout)
	folder := filepath.Join(dir, m.Folder)
	// It holds keys, and private clusters' history.
	if err := os.Mkdir(folder, 0o700); err != nil {
		return m, err
	}

	stream, feed := io.Pipe()
	go func() { feed.CloseWithError(fetch(feed)) }()
	defer func() { _ = stream.Close() }()
	if m.Entries, err = extract(stream, folder, progress); err == nil {
		_, err = io.Copy(io.Discard, stream) // Only its end says whether all went well.
	}
	if err != nil {
		return m, errors.Join(err, os.RemoveAll(folder))
	}
	makeDurable()
	text, _ := json.Marshal(m) // it has nothing that can fail
	if err := disk.Replace(filepath.Join(dir, manifestName), text, renameio.WithStaticPermissions(0o600)); err != nil {
		return m, err
	}
	return m, removeOthers(dir, m.Folder)
}

// claim locks a directory that is empty or holds backups, and clears what an interrupted one left.
func claim(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = disk.Release(file) }
	if errors.Is(disk.Lock(file), disk.ErrLocked) {
		err = fmt.Errorf("another backup or restore is using %s", dir)
	} else {
		err = tidy(dir)
	}
	if err != nil {
		unlock()
	}
	return unlock, err
}

func tidy(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, manifestName)); err == nil {
		earlier, err := readManifest(dir)
		if err != nil {
			return err
		}
		return removeOthers(dir, earlier.Folder)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); !folderName.MatchString(name) && name != "lost+found" && name[0] != '.' {
			return fmt.Errorf("%s holds other things, such as %s; name a new directory, or one with an earlier backup", dir, name)
		}
	}
	if err != nil {
		return err
	}
	return removeOthers(dir, "")
}

func removeOthers(dir, keep string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() != keep && folderName.MatchString(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func extract(stream io.Reader, folder string, progress func(int, int64)) (entries []entry, err error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	files, bytes := 0, int64(0)
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		e := entry{Name: []byte(header.Name), Mode: header.FileInfo().Mode()}
		if e.Mode.IsDir() {
			err = root.MkdirAll(header.Name, 0o755)
		} else if err = root.MkdirAll(path.Dir(header.Name), 0o755); err == nil {
			e.Size, e.CRC32, err = writeFile(root, header.Name, e.Mode, header.ModTime, archive)
			files, bytes = files+1, bytes+e.Size
			progress(files, bytes)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
}
