// Package backup copies gmetad's files to a directory, and back.
//
// The running gmetad sends its files as a tar stream, and the command that asked for them
// stores them, so a backup can go wherever the operator may write. The directory holds
// backup.json and the dated folder that it names. A new backup is made beside the old, and
// takes its place when backup.json is replaced.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

// The parts of a backup, which are restored to the directories that the configuration then names.
const (
	State = "state"
	RRDs  = "rrds"
	Web   = "web"
)

// Source is a directory to copy.
type Source struct {
	Dir, As string
	// Skip is asked about each entry, by its path within Dir. It may be nil.
	Skip func(name string) bool
}

type sender struct {
	out   *tar.Writer
	roots []fs.FileInfo // each is copied once, though one may lie within another
}

// Send writes the sources' files as a tar stream. A source that does not exist has none.
func Send(ctx context.Context, w io.Writer, sources ...Source) error {
	buffer := bufio.NewWriterSize(w, 256<<10)
	s := sender{out: tar.NewWriter(buffer)}
	var present []Source
	for _, source := range sources {
		info, err := os.Stat(source.Dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && !among(s.roots, info) {
			s.roots, present = append(s.roots, info), append(present, source)
		}
	}
	for i, source := range present {
		// A restore makes each part's directory. One within a part needs an entry, to get its owner.
		if path.Dir(source.As) != "." {
			if err := s.out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: source.As, Mode: int64(s.roots[i].Mode().Perm())}); err != nil {
				return err
			}
		}
		if err := s.sendDir(ctx, source, ".", s.roots); err != nil {
			return err
		}
	}
	return errors.Join(s.out.Close(), buffer.Flush())
}

func among(dirs []fs.FileInfo, dir fs.FileInfo) bool {
	return slices.ContainsFunc(dirs, func(other fs.FileInfo) bool { return os.SameFile(other, dir) })
}

// sendDir follows links, as sites put clusters on other disks that way, but not into the directories above.
func (s *sender) sendDir(ctx context.Context, source Source, dir string, above []fs.FileInfo) error {
	entries, err := os.ReadDir(filepath.Join(source.Dir, dir))
	if err != nil {
		return unlessGone(err)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if source.Skip != nil && source.Skip(name) || entry.Name() == "lost+found" {
			continue
		}
		info, err := os.Stat(filepath.Join(source.Dir, name))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && entry.Type() == fs.ModeSymlink:
			return fmt.Errorf("%w; mount what the link leads to, or remove it", err)
		case err != nil:
		case info.Mode().IsRegular():
			err = s.sendFile(filepath.Join(source.Dir, name), path.Join(source.As, name))
		case info.IsDir() && !among(above, info):
			if err = s.out.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path.Join(source.As, name), Mode: int64(info.Mode().Perm())}); err == nil {
				err = s.sendDir(ctx, source, name, append(slices.Clip(above), info))
			}
		}
		if err = unlessGone(err); err != nil {
			return err
		}
	}
	return nil
}

// unlessGone passes over what was removed after its directory was read.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *sender) sendFile(from, name string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// RRD files change in place. The others are only added to, or replaced whole.
	content := io.Reader(file)
	if strings.HasSuffix(name, ".rrd") {
		if content, err = readBetweenUpdates(file, info.Size()); err != nil {
			return fmt.Errorf("%s: %w", from, err)
		}
	}
	err = s.out.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()})
	if err == nil {
		_, err = io.CopyN(s.out, content, info.Size())
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was copied; run the backup again", from)
	}
	return err
}

// readBetweenUpdates closes the file before it returns, so that a slow copy holds up no writer.
func readBetweenUpdates(file *os.File, size int64) (io.Reader, error) {
	err := rrd.Lock(file.Fd(), false)
	for pause := time.Millisecond; errors.Is(err, rrd.ErrLocked) && pause < 10*time.Second; pause *= 2 {
		time.Sleep(pause)
		err = rrd.Lock(file.Fd(), false)
	}
	content := make([]byte, size)
	if err == nil {
		_, err = io.ReadFull(file, content)
	}
	return bytes.NewReader(content), errors.Join(err, file.Close())
}
