package cluster

import (
	"io"
	"runtime"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

// chunk is how many metrics are rendered in one hold of the lock.
const chunk = 128

// dump is one document in progress.
type dump struct {
	table     *Table
	writer    *gxml.Writer
	now, wall int64
}

// WriteXML writes the cluster's state. Ages are counted to now, and times are
// shown on the wall clock, which may have been set since the table was made.
func (t *Table) WriteXML(to io.Writer, now, wall int64) error {
	t.mu.Lock()
	hosts, labels := t.order, t.settings.Cluster
	t.mu.Unlock()

	d := dump{table: t, writer: gxml.NewWriter(yielding{to}, gxml.Gmond), now: now, wall: wall}
	d.writer.Begin()
	d.writer.OpenCluster(&model.Cluster{Name: labels.Name, Owner: labels.Owner, LatLong: labels.LatLong, URL: labels.URL, LocalTime: wall})
	for _, h := range hosts {
		if d.host(h) != nil {
			break
		}
	}
	d.writer.CloseCluster()
	return d.writer.End()
}

// yielding lets the receivers run between writes, however many dumps are under way.
type yielding struct{ io.Writer }

func (y yielding) Write(p []byte) (int, error) {
	runtime.Gosched()
	return y.Writer.Write(p)
}

func (d *dump) host(h *host) error {
	rest, listed := d.openHost(h)
	if !listed {
		return nil
	}
	for len(rest) > 0 {
		rest = rest[d.metrics(rest[:min(chunk, len(rest))]):]
		if err := d.writer.Spill(); err != nil {
			return err
		}
	}
	d.writer.CloseHost()
	return d.writer.Spill()
}

func (d *dump) openHost(h *host) (metrics []series, listed bool) {
	t := d.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.lists(h, d.now) {
		return nil, false
	}
	heard := d.wall - model.Age(int64(h.heard), d.now)
	d.writer.OpenHost(&model.Host{
		Name: h.name, IP: gxml.Text([]byte(h.ip)), Location: gxml.Text([]byte(h.location)), Tags: t.settings.Tags,
		Reported: heard, Heard: heard, Started: int64(h.started), TMax: t.settings.HostTMax, DMax: t.settings.HostDMax,
	}, d.wall)
	return h.series, true
}

// metrics stops early when the writer is full, as a stalled client keeps all that it holds.
func (d *dump) metrics(metrics []series) (done int) {
	d.table.mu.Lock()
	defer d.table.mu.Unlock()
	for i := range metrics {
		s := &metrics[i]
		age := model.Age(int64(s.updated), d.now)
		if !s.listed(age) {
			continue
		}
		d.writer.MetricBytes(s.shape.Descriptor, s.value(), age)
		if d.writer.Full() {
			return i + 1
		}
	}
	return len(metrics)
}
