package history

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ganglion/ganglion/internal/history/row"
)

const (
	// floodNames is how many new names a host may bring in about a day before it counts as flooding.
	floodNames = 1000
	// maxNewNames is how many it may bring whatever room there is. All of a day's must fit in memory to be merged or read.
	maxNewNames = 1_000_000
)

// floods knows which hosts keep making up names. While the disk is short, they keep only those that they had before.
type floods struct {
	refusing atomic.Bool
	refused  atomic.Int64
	runaway  atomic.Pointer[Key] // a host that has passed maxNewNames since this was last cleared

	mu      sync.Mutex
	hosts   map[Key]*sender
	sweptAt int64
}

type sender struct {
	shape, usual *row.Shape
	novelty      float64 // new names, each counting half as much for every day of its age
	changed      int64
	seen         bool // since the last sweep
}

func (s *sender) flooding() bool { return s.shape != s.usual }

func (f *floods) refuses(s *sender) bool {
	return s.flooding() && (s.novelty > maxNewNames || f.refusing.Load())
}

// admit returns the batches without what is refused.
func (f *floods) admit(batches []*row.Batch) []*row.Batch {
	f.mu.Lock()
	defer f.mu.Unlock()
	admitted := make([]*row.Batch, 0, len(batches))
	for _, batch := range batches {
		if f.observe(batch) {
			admitted = append(admitted, f.trim(batch)...)
		} else {
			admitted = append(admitted, batch)
		}
	}
	f.sweep(batches[0].Time)
	return admitted
}

func (f *floods) observe(batch *row.Batch) (refuses bool) {
	for r := range batch.Rows() {
		if r.Shape == nil || row.IsOwn(r.Host) {
			continue
		}
		s := f.hosts[Key{Cluster: batch.Cluster, Host: r.Host}]
		if s == nil {
			if s = (&sender{shape: r.Shape, usual: r.Shape}); f.hosts == nil {
				f.hosts = map[Key]*sender{}
			}
			f.hosts[Key{Cluster: batch.Cluster, Host: strings.Clone(r.Host)}] = s
		}
		if s.seen = true; s.shape != r.Shape || s.flooding() {
			s.change(r.Shape, batch.Time)
		}
		if refuses = refuses || f.refuses(s); s.novelty > maxNewNames && (r.Host != "" || f.runaway.Load() == nil) {
			f.runaway.Store(&Key{Cluster: batch.Cluster, Host: r.Host})
		}
	}
	return refuses
}

func (s *sender) change(shape *row.Shape, time int64) {
	s.novelty *= math.Exp2(-float64(max(time-s.changed, 0)) / dayLength)
	for _, column := range shape.Columns[:len(shape.Columns)*oneIf(shape != s.shape)] {
		s.novelty += float64(oneIf(s.shape.Index(column.Name) < 0))
	}
	if s.shape, s.changed = shape, time; s.novelty <= floodNames {
		s.usual = shape
	}
}

func (f *floods) trim(batch *row.Batch) []*row.Batch {
	var builder row.Builder
	builder.Begin(batch.Cluster, batch.Time, batch.Step)
	for r := range batch.Rows() {
		if r.Shape == nil {
			builder.End(r.Host)
			continue
		}
		kept := r.Shape
		if s := f.hosts[Key{Cluster: batch.Cluster, Host: r.Host}]; s != nil && f.refuses(s) {
			kept = row.ShapeOf(slices.DeleteFunc(slices.Clone(r.Shape.Columns), func(c row.Column) bool { return s.usual.Index(c.Name) < 0 }))
			f.refused.Add(int64(len(r.Shape.Columns) - len(kept.Columns)))
		}
		builder.Row(r.Host, kept)
		for i, sample := range r.Samples() {
			if place := kept.Index(r.Shape.Columns[i].Name); place >= 0 {
				builder.Set(place, sample)
			}
		}
	}
	return builder.Batches()
}

// sweep forgets the hosts that have been silent for some hours.
func (f *floods) sweep(time int64) {
	if time < f.sweptAt+dayLength/4 && time > f.sweptAt-dayLength {
		return
	}
	f.sweptAt = time
	for key, s := range f.hosts {
		if !s.seen {
			delete(f.hosts, key)
		}
		s.seen = false
	}
}

func (f *floods) describe() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for key, s := range f.hosts {
		if s.flooding() && key.Host != "" {
			names = append(names, fmt.Sprintf("%.100q in %.100q", key.Host, key.Cluster))
		}
	}
	if len(names) == 0 {
		return "Next, the oldest exact samples go."
	}
	slices.Sort(names)
	return fmt.Sprintf("New names are refused from the %d hosts that flood it, such as %s.", len(names), names[0])
}

func (s *Store) watchFloods() {
	if key := s.floods.runaway.Swap(nil); key != nil {
		who := fmt.Sprintf("%.100q in %.100q", key.Host, key.Cluster)
		if key.Host == "" {
			who = "the sums over hosts"
		}
		s.troubles.raise(troubleRunaway, fmt.Sprintf("New names were refused from %s, after %d of them in about a day; find what invents them.", who, maxNewNames))
	}
}
