package param

import (
	"time"
	_ "time/tzdata" // tz works in a container without zone files
)

// Window is a span of time that a request asks about.
type Window struct {
	From, To int64
	Zone     *time.Location
	// Exact rows divide the window from its start. Others lie on multiples of
	// their step, as in rrdtool, so that a moving graph keeps its shape.
	Exact bool
}

// Divided returns the same window with exact rows.
func (w Window) Divided() Window {
	w.Exact = true
	return w
}

// Seconds is the window's length.
func (w Window) Seconds() int64 { return w.To - w.From }

// Window reads r, tz and the two named ends. A start overrides r.
func (r *Reader) Window(startName, endName string, now time.Time) Window {
	now = now.In(r.Zone())
	w := Window{To: r.Time(endName, now, now.Unix()), Zone: now.Location()}
	length := int64(3600)
	if text := r.Text("r"); text != "" && r.Text(startName) == "" {
		var ok bool
		if length, ok = ParseRange(text); !ok {
			r.Fail("r", "%.40q is not hour, 2hr, 4hr, day, week, month, year or a length such as 90m", text)
		}
	}
	w.From = r.Time(startName, now, max(w.To-length, 0))
	if w.From >= w.To {
		r.Fail(startName, "the start must be before the end")
	} else if w.Seconds() > grammar().Longest {
		r.Fail(startName, "the window may be at most 20 years long")
	}
	return w
}

// Zone returns the zone that tz names, or the server's.
func (r *Reader) Zone() *time.Location {
	name := r.Text("tz")
	if name == "" {
		return time.Local
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		r.Fail("tz", "%.40q is not a zone such as Europe/Paris or UTC", name)
		return time.Local
	}
	return zone
}

// Time returns a moment in Unix seconds, or fallback if it is unset.
func (r *Reader) Time(name string, now time.Time, fallback int64) int64 {
	text := r.Text(name)
	if text == "" {
		return fallback
	}
	moment, ok := ParseTime(text, now)
	if !ok {
		r.Fail(name, "%.40q is not a time; write Unix seconds, 2027-01-31T14:00:00Z, 01/31/2027 14:00 or -2 days", text)
		return fallback
	}
	return moment
}
