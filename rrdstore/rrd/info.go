package rrd

import (
	"fmt"
	"iter"
)

// Info yields the keys and values of "rrdtool info", in its order and without
// the file's name. A value is a string, an int64 or a float64.
func (f *File) Info() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		more, prefix := true, ""
		add := func(key string, value any) { more = more && yield(prefix+key, value) }
		add("rrd_version", string(f.header[4:8]))
		add("step", f.Step)
		add("last_update", f.last)
		add("header_size", int64(len(f.header)))
		for i, source := range f.Sources {
			prefix = "ds[" + source.Name + "]."
			low, high := source.bounds()
			add("index", int64(i))
			add("type", source.Type.String())
			add("minimal_heartbeat", source.Heartbeat)
			add("min", low)
			add("max", high)
			add("last_ds", string(f.Reading(i)))
			add("value", f.steps[i].sum)
			add("unknown_sec", f.steps[i].unknown)
		}
		for a, archive := range f.Archives {
			prefix = fmt.Sprintf("rra[%d].", a)
			add("cf", archive.Function.String())
			add("rows", archive.Rows)
			add("cur_row", f.rings[a].newest)
			add("pdp_per_row", archive.Steps)
			add("xff", archive.XFF)
			for i, row := range f.rows[a*len(f.Sources):][:len(f.Sources)] {
				prefix = fmt.Sprintf("rra[%d].cdp_prep[%d].", a, i)
				add("value", row.value)
				add("unknown_datapoints", row.unknown)
			}
		}
	}
}
