package rrdtree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/rrdstore"
	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// These change the files themselves, so the store must have written what it holds of them.

// File is one series' file.
type File struct {
	Metric, Path string
	Bytes        int64
}

// Files lists a host's files, or without a host the sums of a cluster or of the grid.
func (t *Tree) Files(cluster, host string) (files []File, err error) {
	dir := t.dirOf(cluster, host)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		stem, isRRD := strings.CutSuffix(entry.Name(), ".rrd")
		if info, err := entry.Info(); err == nil && isRRD && !info.IsDir() {
			files = append(files, File{rrdstore.Unescape(stem), filepath.Join(dir, entry.Name()), info.Size()})
		}
	}
	return files, err
}

func (t *Tree) dirOf(cluster, host string) string {
	dir, name := t.Locate(model.Series{Cluster: cluster, Host: host, Metric: "any"})
	return filepath.Dir(filepath.Join(t.Store.Root(), dir.Path(name)))
}

// Move gives a host's files to another name or cluster. A file that is already there gains
// the old one's rows. An old file goes only once its history is safe, so Move can be repeated.
func (t *Tree) Move(ctx context.Context, fromCluster, fromHost, toCluster, toHost string) error {
	from, to := t.dirOf(fromCluster, fromHost), t.dirOf(toCluster, toHost)
	files, err := t.Files(fromCluster, fromHost)
	if err != nil || len(files) == 0 {
		return err
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	if sameFile(from, to) {
		return nil
	}
	for _, file := range files {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := place(file.Path, filepath.Join(to, filepath.Base(file.Path))); err != nil {
			return fmt.Errorf("%w; mend or remove that file", err)
		}
	}
	if err := errors.Join(disk.SyncDir(to), disk.SyncDir(filepath.Dir(to)), disk.SyncDir(t.Store.Root())); err != nil {
		return err
	}
	return t.Remove(files)
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// place never replaces a file, as the store may make one at any moment.
func place(from, to string) error {
	err := os.Link(from, to)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = copyTo(from, to) // Clusters may be on different disks.
	}
	if errors.Is(err, fs.ErrExist) {
		if sameFile(from, to) {
			return nil
		}
		return rrd.Fill(to, from)
	}
	return err
}

func copyTo(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(to), ".moving")
	defer func() { _ = os.Remove(draft) }()
	if err := disk.Replace(draft, content); err != nil {
		return err
	}
	return os.Link(draft, to)
}

// Remove deletes files, and the directories of hosts and clusters that this leaves empty.
func (t *Tree) Remove(files []File) error {
	dirs := map[string]bool{}
	for _, file := range files {
		if err := os.Remove(file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		dirs[filepath.Dir(file.Path)] = true
	}
	for dir := range dirs {
		// Rmdir leaves what is not empty, and links.
		for dir != t.Store.Root() && syscall.Rmdir(dir) == nil {
			dir = filepath.Dir(dir)
		}
		if err := disk.SyncDir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// LastUpdate returns the time of a file's last sample.
func (f File) LastUpdate() (int64, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	var header rrd.File
	if err := header.Load(file, f.Bytes); err != nil {
		return 0, fmt.Errorf("%s: %w", f.Path, err)
	}
	return header.LastUpdate(), nil
}
