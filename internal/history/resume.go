package history

import (
	"slices"
	"time"
	"unique"

	"github.com/ganglion/ganglion/internal/history/block"
	"github.com/ganglion/ganglion/internal/history/row"
)

// recently is how many milliseconds back a row is looked for. It is past the time for which a query carries a sample on.
const recently = int64(10 * time.Minute / time.Millisecond)

// RowBefore returns a host's last row before a time, if that is recent. Otherwise it has no shape, like
// one that ends the host. A row that has been packed has the same values and rates, but not their spelling.
func (s *Store) RowBefore(cluster, host string, before int64) (last row.Row, time int64, err error) {
	v := s.View()
	defer v.Close()
	key, start, end := s.keyOf(cluster, host), before-recently, before-1
	for _, h := range v.heads {
		if rows := h.rowsOf(key, start, end); len(rows) > 0 {
			last, time = rows[len(rows)-1].row(), rows[len(rows)-1].batch.Time
			start = time
		}
	}
	section, at, err := v.lastRow(key, max(start, time+1), end)
	if section != nil {
		time = section.Axis().Times[at]
		last, err = v.unpackRow(section, at)
	}
	return last, time, err
}

// lastRow finds a host's newest row between two times. Without one, the section is nil.
func (v *View) lastRow(key block.Key, start, end int64) (_ block.Section, at int, err error) {
	sections, err := v.sectionsOf(key, false, start, end)
	for _, section := range slices.Backward(sections) {
		if from, to := between(section.Axis().Times, start, end); from < to {
			return section, to - 1, nil
		}
	}
	return nil, 0, err
}

func (v *View) unpackRow(section block.Section, at int) (row.Row, error) {
	time, step := section.Axis().Times[at], section.Axis().Steps[at]
	if step == 0 {
		return row.Row{}, nil
	}
	var failure error
	read := func(column row.Column, field Field) row.Value {
		v.track.reset()
		if err := v.tracker.append(&v.track, section, column.Name, field, block.KindSet(column.Kind), time, time); err != nil {
			failure = err
		} else if value := v.track.values[0]; !IsEnd(value) {
			return row.FromFloat(value)
		}
		return row.Value{}
	}
	var columns []row.Column
	var samples []row.Sample
	for _, column := range section.Shape().Columns {
		sample := row.Sample{Value: read(column, Value), Change: read(column, Rate)}
		if sample.Change.Known() {
			sample.Seconds = 1
		}
		hosts := read(column, Hosts)
		if hosts.Known() {
			sample.Hosts = int64(hosts.Float())
		}
		if sample.Value.Known() || hosts.Known() {
			columns, samples = append(columns, column), append(samples, sample)
		}
	}
	var builder row.Builder
	builder.Begin("", time, step)
	builder.Row("", row.ShapeOf(columns))
	for _, sample := range samples {
		builder.Add(sample)
	}
	for r := range builder.Batches()[0].Rows() {
		return r, failure
	}
	return row.Row{}, failure
}

// AwaitHosts is for a start, since intake ends only the hosts that it has seen itself. The function that
// it returns ends those that were running when the last run stopped, are wanted, and have had no row since.
func (s *Store) AwaitHosts(wanted func(cluster, host string) bool) (endAbsent func()) {
	s.appendMu.Lock()
	s.returned = map[block.Key]bool{}
	s.appendMu.Unlock()
	v := s.View()
	defer v.Close()
	hosts, since := v.recentHosts(s.options.Now().UnixMilli())
	return func() {
		s.heads.awaitRoom()
		s.appendMu.Lock()
		defer s.appendMu.Unlock()
		v := s.View()
		defer v.Close()
		var ends row.Builder
		var begun struct {
			cluster string
			time    int64
		}
		for _, host := range hosts {
			key := host.Value()
			if s.returned[key] || !wanted(key.Cluster, key.Host) {
				continue
			}
			if section, at, _ := v.lastRow(key, since, maxTime); section != nil && section.Axis().Steps[at] != 0 {
				if time := section.Axis().Times[at]; key.Cluster != begun.cluster || time != begun.time {
					begun.cluster, begun.time = key.Cluster, time
					ends.Begin(key.Cluster, time+row.EndDelay, 0)
				}
				ends.End(key.Host)
			}
		}
		s.returned = nil
		if batches := ends.Batches(); batches != nil {
			s.appendLocked(s.log.Append, batches)
		}
	}
}

// recentHosts lists, in order, the hosts that may have a row in the last minutes that are kept.
func (v *View) recentHosts(now int64) (hosts []unique.Handle[block.Key], since int64) {
	newest := v.Newest()
	since = min(newest, now) - recently
	for _, h := range v.heads {
		hosts = append(hosts, h.listing().hosts...)
	}
	for _, b := range v.blocks {
		if !b.rollup && b.overlaps(since, newest) {
			hosts = append(hosts, b.Hosts...)
		}
	}
	slices.SortFunc(hosts, func(x, y unique.Handle[block.Key]) int { return x.Value().Compare(y.Value()) })
	return slices.Compact(hosts), since
}

func (s *Store) noteReturned(batches []*row.Batch) {
	for _, batch := range batches {
		for r := range batch.Rows() {
			s.returned[block.Key{Cluster: batch.Cluster, Host: r.Host}] = true
		}
	}
}
