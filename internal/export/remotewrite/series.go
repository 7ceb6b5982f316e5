package remotewrite

import (
	"strings"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/history/row"
)

// series turns the log's rows into samples. It remembers what it last sent of each row, to end series that stop.
type series struct {
	encoder
	namer namer
	sent  map[rowKey]*sentRow
	// begun has the time of each cluster's first poll, at which no series can be told to be new.
	begun map[string]int64
	later bool // than that, is the batch in hand
	// past has what an earlier run sent. It is nil if none did.
	past Past
	// namesake says that the cluster with our grid's name is a child grid. Its summary has no cluster label: see shares.Namesake.
	namesake bool

	// Neighbouring hosts mostly have one shape, so its labels are kept at hand.
	named   *row.Shape
	subject subject
	columns []metricLabels
}

// Past gives a host's last row before a time, as history.Store does.
type Past interface {
	RowBefore(cluster, host string, before int64) (_ row.Row, time int64, err error)
}

type rowKey struct{ cluster, host string }

type sentRow struct {
	subject
	cluster, placeLabel, place string

	time  int64
	shape *row.Shape
	live  []liveness // by column
}

// liveness says which of a metric's two series have a value in the store.
type liveness uint8

const (
	valueLive liveness = 1 << iota
	companionLive
)

func newSeries() *series {
	return &series{namer: namer{}, sent: map[rowKey]*sentRow{}, begun: map[string]int64{}}
}

func (s *series) addBatch(batch *row.Batch, grid string) {
	if s.begun[batch.Cluster] == 0 {
		s.begun[strings.Clone(batch.Cluster)] = batch.Time
	}
	s.later = batch.Time != s.begun[batch.Cluster]
	for r := range batch.Rows() {
		key := rowKey{batch.Cluster, r.Host}
		before := s.sent[key]
		if before == nil && s.past != nil {
			before = s.recall(key, batch.Time, grid)
		}
		if r.Shape == nil {
			s.endRow(key, batch.Time)
			continue
		}
		if before != nil && repeats(batch.Time, before.time) {
			continue
		}
		next, wanted := s.place(key, grid)
		if !wanted {
			continue
		}
		if before == nil || before.cluster != next.cluster || before.place != next.place {
			s.endRow(key, batch.Time)
			before = s.keep(key, next)
		}
		s.addRow(before, r, batch.Time)
	}
}

func (s *series) keep(key rowKey, sent sentRow) *sentRow {
	// A row's strings are part of its batch, which they would keep in memory.
	key.host, sent.place = strings.Clone(key.host), strings.Clone(sent.place)
	s.sent[key] = &sent
	return &sent
}

// recall finds what was last sent of a row before a restart, so that what has stopped since gets its marker.
func (s *series) recall(key rowKey, now int64, grid string) *sentRow {
	sent, wanted := s.place(key, grid)
	if !wanted {
		return nil
	}
	r, time, err := s.past.RowBefore(key.cluster, key.host, now)
	if r.Shape == nil || err != nil {
		return nil
	}
	sent.time, sent.shape, sent.live = time, r.Shape, make([]liveness, len(r.Shape.Columns))
	for i, sample := range r.Samples() {
		sent.live[i], _ = livenessOf(sent.subject, r.Shape.Columns[i].Kind, sample)
	}
	return s.keep(key, sent)
}

// livenessOf also returns the companion's value.
func livenessOf(about subject, kind row.Kind, sample *row.Sample) (live liveness, companion float64) {
	if sample.Value.Known() && kind != row.Guess { // A metric without metadata may yet prove to be a counter.
		live = valueLive
	}
	if about == ofSums { // A count without its sum tells readers not to bridge that poll.
		return live | companionLive, float64(sample.Hosts)
	}
	if rate, known := sample.Rate(); known && live != 0 {
		return live | companionLive, rate
	}
	return live, 0
}

// place says where a row's series belong, if they are sent at all. The whole grid's sums
// are not: they are added up when read, since other gmetads may poll part of it.
func (s *series) place(key rowKey, grid string) (at sentRow, wanted bool) {
	at.cluster = key.cluster
	switch {
	case key.host == "":
		at.subject, at.placeLabel, at.place = ofSums, export.GridLabel, grid
	case !row.IsOwn(key.host):
		at.subject, at.placeLabel, at.place = ofHost, export.HostNameLabel, key.host
		return at, true
	case key.host == row.Own(export.SummaryGroup) || key.host == row.Own(export.NamesakeGroup):
		if at.subject = ofCluster; key.cluster == grid {
			s.namesake = key.host == row.Own(export.NamesakeGroup)
		}
	default:
		return at, false
	}
	if s.namesake && key.cluster == grid {
		at.cluster = ""
	}
	return at, key.cluster != ""
}

// repeats reports whether a series already reaches the time, as when a cluster passes
// to a source whose clock is a little behind. A larger step back is a corrected clock.
func repeats(time, last int64) bool { return time <= last && last-time <= remote.MaxSkew*1000 }

func (s *series) addRow(sent *sentRow, r row.Row, time int64) {
	s.begin(time, sent.cluster, sent.placeLabel, sent.place)
	if sent.time = time; sent.shape != r.Shape {
		s.reshape(sent, r.Shape)
	}
	columns := s.labelsOf(sent)
	for i, sample := range r.Samples() {
		s.fresh = s.later && sent.live[i] == 0
		live, companion := livenessOf(sent.subject, r.Shape.Columns[i].Kind, sample)
		if live&valueLive != 0 {
			s.add(columns[i].value, sample.Value.Float())
		}
		if live&companionLive != 0 {
			s.add(columns[i].companion, companion)
		}
		if live != sent.live[i] {
			s.endMetric(columns[i], sent.live[i]&^live)
			sent.live[i] = live
		}
	}
}

func (s *series) labelsOf(sent *sentRow) []metricLabels {
	if s.named != sent.shape || s.subject != sent.subject {
		s.named, s.subject, s.columns = sent.shape, sent.subject, s.columns[:0]
		for _, column := range sent.shape.Columns {
			s.columns = append(s.columns, s.namer.labelsOf(sent.subject, column.Name))
		}
	}
	return s.columns
}

// reshape ends the series that the new shape lacks.
func (s *series) reshape(sent *sentRow, shape *row.Shape) {
	live := make([]liveness, len(shape.Columns))
	if sent.shape != nil {
		index := make(map[string]int, len(shape.Columns))
		for i, column := range shape.Columns {
			index[column.Name] = i
		}
		for i, column := range sent.shape.Columns {
			if at, kept := index[column.Name]; kept {
				live[at] = sent.live[i]
			} else {
				s.endMetric(s.namer.labelsOf(sent.subject, column.Name), sent.live[i])
			}
		}
	}
	sent.shape, sent.live = shape, live
}

func (s *series) endRow(key rowKey, now int64) {
	sent := s.sent[key]
	if sent == nil {
		return
	}
	delete(s.sent, key)
	time := sent.time + row.EndDelay
	if now > sent.time {
		time = min(time, now)
	}
	s.begin(time, sent.cluster, sent.placeLabel, sent.place)
	for i, labels := range s.labelsOf(sent) {
		s.endMetric(labels, sent.live[i])
	}
}

func (s *series) endMetric(labels metricLabels, which liveness) {
	if which&valueLive != 0 {
		s.end(labels.value)
	}
	if which&companionLive != 0 {
		s.end(labels.companion)
	}
}
