package gxml

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/ganglion/ganglion/internal/model"
)

// Stock's DTD has no place for some of what a parent gmetad must know. That goes
// in a comment before the tag concerned, which other readers pass over.
const noteStart = "<!-- ganglion: "

// note is what such a comment says.
type note struct {
	step    int64   // of a CLUSTER that is polled rarely
	silent  int64   // of a CLUSTER or GRID
	stopped bool    // of a METRIC
	partial bool    // of METRICS, or of a METRIC that its sum awaits
	rate    float64 // of METRICS
	rated   int
}

// Origin says why the cluster or grid that is opened next may look old: it has
// stopped answering, or is polled rarely.
func (w *Writer) Origin(origin model.Origin, now int64) {
	const rarely = 60
	switch {
	case !w.ForParent || origin.Polled == 0:
	case origin.Reachable && origin.Step >= rarely:
		w.buffer = fmt.Appendf(w.buffer, "%severy %d -->\n", noteStart, origin.Step)
	case !origin.Reachable:
		w.buffer = fmt.Appendf(w.buffer, "%ssilent %d -->\n", noteStart, max(now-origin.Polled, 1))
	}
}

// Stopped says that the next metric has no value now, and whether its sum awaits one.
func (w *Writer) Stopped(awaited bool) {
	switch {
	case !w.ForParent:
	case awaited:
		w.markup(noteStart + "partial -->\n")
	default:
		w.markup(noteStart + "stopped -->\n")
	}
}

func (w *Writer) noteSum(sum model.Sum) {
	switch {
	case !w.ForParent:
	case sum.Partial:
		w.markup(noteStart + "partial -->\n")
	case sum.Slope.IsRate() && sum.Rated > 0:
		w.buffer = fmt.Appendf(w.buffer, "%srate %g %d -->\n", noteStart, sum.Rate, sum.Rated)
	}
}

// parseNote reads the comment at the start of data. One that it does not know says nothing.
func parseNote(data []byte) (n note) {
	text, ours := bytes.CutPrefix(data, []byte(noteStart))
	if !ours {
		return n
	}
	const longest = 100
	text, _, _ = bytes.Cut(text[:min(len(text), longest)], []byte("-->"))
	switch words := bytes.Fields(text); {
	case len(words) == 1 && string(words[0]) == "partial":
		n.partial = true
	case len(words) == 1 && string(words[0]) == "stopped":
		n.stopped = true
	case len(words) == 2 && string(words[0]) == "silent":
		n.silent, _ = strconv.ParseInt(string(words[1]), 10, 32)
	case len(words) == 2 && string(words[0]) == "every":
		n.step, _ = strconv.ParseInt(string(words[1]), 10, 32)
	case len(words) == 3 && string(words[0]) == "rate":
		if rate, finite := model.ParseNumber(string(words[1])); finite {
			n.rate = rate
			n.rated, _ = strconv.Atoi(string(words[2]))
		}
	}
	return n
}
