package timeline

import (
	"slices"

	"github.com/ganglion/ganglion/internal/health"
)

// The logs keep the names that hosts had at the time. Renames are applied as they are read.

// SetRenames says which hosts have been renamed or moved, oldest first. It keeps the slice.
func (t *Tracker) SetRenames(renames []health.Rename) { t.renames.Store(&renames) }

func (t *Tracker) currentRenames() []health.Rename { return valueOf(t.renames.Load()) }

// FormerNames returns the renames that led to a host's name, newest first.
func (t *Tracker) FormerNames(host health.HostName) (former []health.Rename) {
	names := []health.HostName{host}
	for _, rename := range slices.Backward(t.currentRenames()) {
		if slices.Contains(names, rename.To) {
			names, former = append(names, rename.From), append(former, rename)
		}
	}
	return former
}

// followRenames gives each old name's spans to the new name, up to when that was first
// seen. So the time for which the old name lingered as a host that is down does not count.
func followRenames(spans map[health.HostName][]health.HostSpan, renames []health.Rename) {
	for _, rename := range renames {
		old, later := spans[rename.From], spans[rename.To]
		until := rename.Time
		if len(later) > 0 {
			until = min(until, later[0].Start)
		}
		var given, kept []health.HostSpan
		for _, span := range old {
			if span.Start >= rename.Time { // the name has been used again
				kept = append(kept, span)
			} else if span.End = min(span.End, until); span.Start < span.End {
				given = append(given, span)
			}
		}
		spans[rename.From], spans[rename.To] = kept, append(given, later...)
	}
}
