package jsonfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/ganglion/ganglion/internal/disk"
)

// Folder reads one kind of file, and parses each again only when it changes.
// What it returns is shared, so callers must not change it.
type Folder[T any] struct {
	Dir   string // empty for none
	Parse func(value any) (T, error)

	mu    sync.Mutex
	files map[string]parsed[T]
}

type parsed[T any] struct {
	info  os.FileInfo
	value T
	err   error
}

// Read returns the named file's content, or os.ErrNotExist. No name leads outside the folder.
func (f *Folder[T]) Read(name string) (value T, err error) {
	if f.Dir == "" || name != filepath.Base(name) || len(name) > 255 || strings.ContainsRune(name, 0) {
		return value, os.ErrNotExist
	}
	path := filepath.Join(f.Dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return value, err
	}
	f.mu.Lock()
	file := f.files[name]
	f.mu.Unlock()
	if Unchanged(file.info, info) {
		return file.value, file.err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxSize {
		return value, fmt.Errorf("it must be a plain file of at most %d MiB", MaxSize>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	decoded, err := Decode(content)
	if err == nil {
		value, err = f.Parse(decoded)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files == nil {
		f.files = map[string]parsed[T]{}
	}
	f.files[name] = parsed[T]{info, value, err}
	return value, err
}

// Write replaces a file so that a crash leaves either the old or the new content.
func (f *Folder[T]) Write(name string, value any) error {
	if f.Dir == "" {
		return errors.New("no folder is configured")
	}
	defer f.forget(name)
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if len(content) >= MaxSize {
		return fmt.Errorf("%s would pass %d MiB; delete some entries", name, MaxSize>>20)
	}
	return disk.Replace(filepath.Join(f.Dir, name), append(content, '\n'))
}

// Remove deletes a file for good.
func (f *Folder[T]) Remove(name string) error {
	defer f.forget(name)
	if err := os.Remove(filepath.Join(f.Dir, name)); err != nil {
		return err
	}
	return disk.SyncDir(f.Dir)
}

func (f *Folder[T]) forget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.files, name)
}

// Names lists the files of a folder that begin and end as given. A folder that
// does not exist is empty.
func Names(dir, prefix, suffix string) ([]string, []Broken) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, []Broken{{dir, err.Error()}}
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
	}
	return names, nil
}
