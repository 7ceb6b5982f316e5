package history

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

// A head is packed once it has both this size and this many rows a host. A shorter
// block would cost more to write and to read than its samples do.
const (
	headBytes = 14 << 20
	headRows  = 40
)

// head is recent rows, as they were logged, by host. It is safe for concurrent use.
type head struct {
	mu          sync.Mutex
	hosts       map[block.Key]*headHost
	shapes      map[*row.Shape]bool
	listed      *headListing // nil after a change
	rows, bytes int64
	first, last int64
	days        map[int64]bool // false once it is in a block
	begun       time.Time

	end      Position    // of the log, once it is frozen
	unlogged atomic.Bool // the log on disk may lack some of its rows
}

type headHost struct {
	key        unique.Handle[block.Key]
	rows       []headRow
	shapes     []*row.Shape // distinct, but for a return to an earlier one
	disordered bool
}

type headRow struct {
	batch *row.Batch
	place int
}

func (r headRow) row() row.Row { return r.batch.At(r.place) }

// headListing is a snapshot of which series a head has.
type headListing struct {
	hosts    []unique.Handle[block.Key] // sorted
	shapesOf [][]*row.Shape
	shapes   []*row.Shape
}

func newHead() *head {
	return &head{hosts: map[block.Key]*headHost{}, shapes: map[*row.Shape]bool{}, days: map[int64]bool{}, first: math.MaxInt64, last: math.MinInt64}
}

// add returns the number of samples.
func (h *head) add(now time.Time, batch *row.Batch) (samples int64) {
	const hostBytes, rowBytes = 200, 24
	if batch.Time < minTime || batch.Time > maxTime {
		return 0
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.rows == 0 {
		h.begun = now
	}
	h.bytes, h.first, h.last, h.days[dayOf(batch.Time)] = h.bytes+int64(batch.Bytes()), min(h.first, batch.Time), max(h.last, batch.Time), true
	for _, shape := range batch.Shapes() {
		if !h.shapes[shape] {
			h.shapes[shape], h.bytes = true, h.bytes+int64(shape.Bytes())
		}
	}
	for place, r := range batch.All() {
		host := h.hosts[block.Key{Cluster: batch.Cluster, Host: r.Host}]
		if host == nil {
			host = &headHost{key: unique.Make(block.Key{Cluster: batch.Cluster, Host: r.Host})}
			h.hosts[host.key.Value()], h.listed, h.bytes = host, nil, h.bytes+hostBytes
		}
		if r.Shape != nil {
			samples += int64(len(r.Shape.Columns))
			if !slices.Contains(host.shapes[max(len(host.shapes)-4, 0):], r.Shape) {
				host.shapes, h.listed = append(host.shapes, r.Shape), nil
			}
		}
		host.disordered = host.disordered || len(host.rows) > 0 && batch.Time <= host.rows[len(host.rows)-1].batch.Time
		host.rows, h.rows, h.bytes = append(host.rows, headRow{batch, place}), h.rows+1, h.bytes+rowBytes
	}
	return samples
}

func (h *head) size() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.bytes
}

func (h *head) full(options *Options) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A flood of names makes rows long and not many, and must not take the whole limit.
	deep := h.rows >= headRows*int64(len(h.hosts)) || h.bytes >= 4*headBytes && h.rows >= headRows/8*int64(len(h.hosts)) && len(h.shapes) > len(h.hosts)
	return h.bytes >= options.MaxHeadBytes || h.bytes >= headBytes && deep || h.rows > 0 && options.Now().Sub(h.begun) >= options.HeadSpan
}

func (h *head) span() (first, last int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.first, h.last
}

func (h *head) allDays() []int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.days))
}

// unpackedDays leaves out those that were written before a later one failed.
func (h *head) unpackedDays() []int64 {
	days := h.allDays()
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(days, func(day int64) bool { return !h.days[day] })
}

func (h *head) packed(day int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.days[day] = false
}

func (h *head) shapesOf(key block.Key) []*row.Shape {
	h.mu.Lock()
	defer h.mu.Unlock()
	if host := h.hosts[key]; host != nil {
		return host.shapes
	}
	return nil
}

// rowsOf returns a host's rows between two times, in order. They stay valid, as rows are only ever appended.
func (h *head) rowsOf(key block.Key, start, end int64) []headRow {
	h.mu.Lock()
	host := h.hosts[key]
	if host == nil {
		h.mu.Unlock()
		return nil
	}
	if host.disordered {
		host.rows, host.disordered = ordered(host.rows), false
	}
	rows := host.rows
	h.mu.Unlock()
	byTime := func(r headRow, time int64) int { return cmp.Compare(r.batch.Time, time) }
	if rows[len(rows)-1].batch.Time > end {
		to, _ := slices.BinarySearchFunc(rows, end+1, byTime)
		rows = rows[:to]
	}
	if len(rows) > 0 && rows[0].batch.Time < start {
		from, _ := slices.BinarySearchFunc(rows, start, byTime)
		rows = rows[from:]
	}
	return rows
}

// ordered returns a sorted copy, with the last that was written for each time.
func ordered(rows []headRow) []headRow {
	rows = slices.Clone(rows)
	slices.Reverse(rows)
	slices.SortStableFunc(rows, func(x, y headRow) int { return cmp.Compare(x.batch.Time, y.batch.Time) })
	return slices.CompactFunc(rows, func(x, y headRow) bool { return x.batch.Time == y.batch.Time })
}

func (h *head) listing() *headListing {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listed == nil {
		hosts := slices.SortedFunc(maps.Values(h.hosts), func(x, y *headHost) int { return x.key.Value().Compare(y.key.Value()) })
		h.listed = &headListing{shapes: slices.Collect(maps.Keys(h.shapes))}
		for _, host := range hosts {
			h.listed.hosts, h.listed.shapesOf = append(h.listed.hosts, host.key), append(h.listed.shapesOf, host.shapes)
		}
	}
	return h.listed
}

// heads are those that wait to be packed, oldest first, and then the one that takes rows.
type heads struct {
	mu      sync.Mutex
	changed sync.Cond
	list    []*head // replaced, never changed
	stuck   bool    // packing fails, so waiting for it is no use
}

// maxFrozen bounds memory when rows come faster than they are packed.
const maxFrozen = 2

func (h *heads) init() { h.changed.L, h.list = &h.mu, []*head{newHead()} }

func (h *heads) all() []*head {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.list
}

func (h *heads) current() *head {
	all := h.all()
	return all[len(all)-1]
}

func (h *heads) add(now time.Time, batches ...*row.Batch) (samples int64) {
	current := h.current()
	for _, batch := range batches {
		samples += current.add(now, batch)
	}
	return samples
}

// freeze begins a new head. The old one has all that the log has before the position.
func (h *heads) freeze(end Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.list[len(h.list)-1].end = end
	h.list = append(slices.Clip(h.list), newHead())
}

func (h *heads) dropOldest() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.list = slices.Clone(h.list[1:])
	h.changed.Broadcast()
}

func (h *heads) setStuck(stuck bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stuck = stuck
	h.changed.Broadcast()
}

func (h *heads) awaitRoom() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.list) > maxFrozen+1 && !h.stuck {
		h.changed.Wait()
	}
}

func (s *Store) keyOf(cluster, host string) block.Key {
	if s.options.FoldHostCase && !row.IsOwn(host) {
		host = strings.ToLower(host)
	}
	return block.Key{Cluster: cluster, Host: host}
}
