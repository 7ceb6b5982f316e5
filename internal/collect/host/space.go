package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/collect/machine"
)

// mountPatience is how long one reading waits for all file systems together.
const mountPatience = 2 * time.Second

// Storage is the part of a machine.Machine that knows about file systems.
type Storage interface {
	Mounts() ([]machine.Mount, error)
	Space(point string) (machine.Space, error)
}

// surveyor measures file systems. One that does not answer is set aside until
// it does, so it holds one thread and delays one reading.
type surveyor struct {
	storage Storage
	choose  func([]machine.Mount) []machine.Mount
	probes  map[string]*probe // by mount point
}

// probe is the measuring of one file system.
type probe struct {
	mount   machine.Mount
	pending chan answer   // nil unless a question is outstanding
	last    machine.Space // the latest answer, however old
	current bool          // last is from this reading
	missing bool          // it should have been measured, and there is no figure for it
	// wasWritable means that it has been seen writable since it was mounted.
	wasWritable bool
}

type answer struct {
	space machine.Space
	err   error
}

// survey returns the chosen file systems by mount point, or nil if they cannot be listed.
func (s *surveyor) survey(ctx context.Context) (map[string]*probe, error) {
	mounts, failures := s.storage.Mounts()
	if failures != nil {
		return nil, failures
	}
	probes, asked := map[string]*probe{}, map[string]bool{}
	for _, mount := range s.choose(mounts) {
		p := s.probes[mount.Point]
		if p == nil || p.mount.Device != mount.Device {
			p = &probe{missing: true}
		}
		p.mount, p.wasWritable = mount, p.wasWritable || !mount.ReadOnly
		probes[mount.Point], asked[mount.Point] = p, p.ask(s.storage, mount.Point)
	}
	s.probes = probes
	ctx, cancel := context.WithTimeout(ctx, mountPatience)
	defer cancel()
	for _, point := range slices.Sorted(maps.Keys(probes)) {
		if !asked[point] || !probes[point].await(ctx, &failures) {
			failures = errors.Join(failures, fmt.Errorf("the file system at %s does not answer, and is set aside until it does", point))
		}
	}
	return probes, failures
}

// ask puts a new question unless the last is still unanswered.
func (p *probe) ask(storage Storage, point string) bool {
	p.current = false
	if p.pending != nil && len(p.pending) == 0 {
		return false
	}
	pending := make(chan answer, 1)
	p.pending = pending
	go func() {
		space, err := storage.Space(point)
		pending <- answer{space, err}
	}()
	return true
}

// await reports whether an answer came in time, and adds a bad one to failures.
func (p *probe) await(ctx context.Context, failures *error) bool {
	var got answer
	select {
	case got = <-p.pending:
	case <-ctx.Done():
		if len(p.pending) == 0 {
			return false
		}
		got = <-p.pending
	}
	p.pending, p.last, p.current = nil, got.space, got.space.Bytes > 0
	// Mounts out of an ordinary user's reach, such as containers' volumes, are no fault.
	p.missing = got.err != nil && !errors.Is(got.err, fs.ErrPermission) && !errors.Is(got.err, fs.ErrNotExist)
	if p.missing {
		*failures = errors.Join(*failures, got.err)
	}
	return true
}
