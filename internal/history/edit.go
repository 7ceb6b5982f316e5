package history

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"unique"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

// Key names a host. Its Host is "" for a cluster's sums, and may be a row.Own name.
type Key = block.Key

// Edit is a change to all of history. A nil function changes nothing.
type Edit struct {
	// Host returns where a host's history goes, or false to delete it. Two hosts may go to one.
	Host func(Key) (to Key, keep bool)
	// Column returns false to delete a series. It is given the host that the series goes to.
	Column func(Key, row.Column) (keep bool)
	// Own returns the cluster and name that one of gmetad's own series goes to. It stays in its
	// group. Where the series that it joins has a sample too, that one stands.
	Own func(cluster, name string) (toCluster, toName string)
}

// ownMoves divides a group's columns into those that stay and those that go to each group, as old names by new ones.
func (e *Edit) ownMoves(group Key, shape *row.Shape) (stay map[string]string, moves map[Key]map[string]string) {
	stay = map[string]string{}
	for _, column := range shape.Columns {
		cluster, name := e.Own(group.Cluster, column.Name)
		if cluster == group.Cluster && name == column.Name {
			stay[name] = name
			continue
		}
		if moves == nil {
			moves = map[Key]map[string]string{}
		}
		to := Key{Cluster: cluster, Host: group.Host}
		if moves[to] == nil {
			moves[to] = map[string]string{}
		}
		moves[to][name] = column.Name
	}
	return stay, moves
}

// splitOwn is ownMoves for a section of a block, which may be anyone's.
func (s *Store) splitOwn(edit *Edit, b *shelved, host int) (stay map[string]string, moves map[Key]map[string]string, err error) {
	group := b.Hosts[host].Value()
	if edit == nil || edit.Own == nil || !row.IsOwn(group.Host) {
		return nil, nil, nil
	}
	shape, err := b.Shape(b.ShapeNumber(host), &s.shelf.shapes)
	if err != nil || shape == nil {
		return nil, nil, err
	}
	if stay, moves = edit.ownMoves(group, shape); moves == nil {
		return nil, nil, nil
	}
	return stay, moves, nil
}

func (e *Edit) destination(host unique.Handle[Key]) (_ unique.Handle[Key], keep bool) {
	if e == nil || e.Host == nil {
		return host, true
	}
	to, keep := e.Host(host.Value())
	return unique.Make(to), keep
}

func (e *Edit) keeper(host Key) func(row.Column) bool {
	if e == nil || e.Column == nil {
		return nil
	}
	return func(column row.Column) bool { return e.Column(host, column) }
}

// Rewrite makes an edit to all that has been appended so far, one block at a time, and
// reports its progress in bytes. If it is interrupted, repeating it finishes the job.
func (s *Store) Rewrite(ctx context.Context, edit Edit, progress func(done, total int64)) error {
	if err := s.Flush(); err != nil {
		return err
	}
	if err := s.log.Tend(); err != nil { // Or a power cut could replay the rows as they were.
		return err
	}
	s.compactMu.Lock()
	defer s.compactMu.Unlock()
	var affected []*shelved
	var done, total int64
	for _, b := range s.shelf.all() {
		if changes, err := s.changes(&edit, b); err != nil {
			return err
		} else if changes {
			affected, total = append(affected, b), total+b.Size
		}
	}
	for _, b := range affected {
		if err := s.merge(ctx, []*shelved{b}, &edit); err != nil {
			return err
		}
		if done += b.Size; progress != nil {
			progress(done, total)
		}
	}
	return nil
}

func (s *Store) changes(edit *Edit, b *shelved) (bool, error) {
	for i, host := range b.Hosts {
		if to, keep := edit.destination(host); to != host || !keep {
			return true, nil
		}
		if _, moves, err := s.splitOwn(edit, b, i); err != nil || moves != nil {
			return true, err
		}
		if keep := edit.keeper(host.Value()); keep != nil {
			shape, err := b.Shape(b.ShapeNumber(i), &s.shelf.shapes)
			if err != nil || shape != nil && slices.ContainsFunc(shape.Columns, func(column row.Column) bool { return !keep(column) }) {
				return true, err
			}
		}
	}
	return false, nil
}

// Snapshot makes dir, which must be on the same file system, a store with all that has been
// appended so far. It is quick and takes no room at first, as it links to the files.
func (s *Store) Snapshot(dir string) error {
	s.compactMu.Lock()
	defer s.compactMu.Unlock()
	s.packMu.Lock()
	defer s.packMu.Unlock()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, b := range s.shelf.all() {
		if err := os.Link(s.pathOf(b.blockName), filepath.Join(dir, b.String())); err != nil {
			return err
		}
	}
	return s.log.CopyTo(filepath.Join(dir, "log"))
}

// Usage returns the bytes that each host's history takes in blocks.
func (s *Store) Usage() map[Key]int64 {
	usage := map[Key]int64{}
	for _, b := range s.shelf.all() {
		for i, host := range b.Hosts {
			usage[host.Value()] += b.HostBytes(i)
		}
	}
	return usage
}
