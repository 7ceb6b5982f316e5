package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"
)

const (
	manifestName    = "backup.json"
	manifestVersion = 1
	folderLayout    = "20060102T150405.000Z"
)

var folderName = regexp.MustCompile(`^\d{8}T\d{6}\.\d{3}Z$`)

// Manifest lists a whole backup.
type Manifest struct {
	Version int       `json:"version"`
	Made    time.Time `json:"made"`
	Folder  string    `json:"folder"`
	Entries []entry   `json:"entries"` // a directory comes before what it holds
}

type entry struct {
	// Name is bytes, as JSON would alter a name that is not UTF-8.
	Name  []byte      `json:"name"`
	Mode  fs.FileMode `json:"mode"`
	Size  int64       `json:"size,omitempty"`
	CRC32 uint32      `json:"crc32,omitempty"`
}

// Size counts the files and their bytes.
func (m Manifest) Size() (files int, bytes int64) {
	for _, e := range m.Entries {
		if !e.Mode.IsDir() {
			files, bytes = files+1, bytes+e.Size
		}
	}
	return files, bytes
}

func readManifest(dir string) (m Manifest, err error) {
	text, err := os.ReadFile(filepath.Join(dir, manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("%s holds no finished backup; name the directory that was given to --backup", dir)
	}
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	switch {
	case err != nil:
		return m, fmt.Errorf("cannot read the backup: %w", err)
	case m.Version > manifestVersion:
		return m, errors.New("the backup is from a later release; restore it with that one")
	case !folderName.MatchString(m.Folder):
		return m, fmt.Errorf("%s is not one of gmetad's", filepath.Join(dir, manifestName))
	}
	return m, nil
}

// writeFile makes a file within a root, and returns the size and checksum of what it wrote.
func writeFile(root *os.Root, name string, mode fs.FileMode, modified time.Time, content io.Reader) (size int64, sum uint32, err error) {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, 0, err
	}
	hash := crc32.NewIEEE()
	size, err = io.Copy(io.MultiWriter(file, hash), content)
	return size, hash.Sum32(), errors.Join(err, file.Chmod(mode.Perm()), file.Close(), root.Chtimes(name, modified, modified))
}

// makeDurable syncs everything at once, which for a tree of RRD files is far quicker than file by file.
func makeDurable() { unix.Sync() } //nolint:errcheck,nolintlint // It has a result only on some systems.
