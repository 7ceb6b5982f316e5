package model

import "strconv"

// HeartbeatSteps is how many steps may pass between two readings that are still
// joined in history.
const HeartbeatSteps = 8

// Change returns how far a running total moved between two readings. A counter
// that went down was reset or wrapped, and how far it moved is then unknown.
func (s Slope) Change(before, after string) (float64, bool) {
	// Whole numbers are subtracted first, as a float64 cannot hold a large counter.
	from, errFrom := strconv.ParseUint(before, 10, 64)
	to, errTo := strconv.ParseUint(after, 10, 64)
	if errFrom == nil && errTo == nil && to >= from {
		return float64(to - from), true
	}
	start, okStart := ParseNumber(before)
	end, okEnd := ParseNumber(after)
	return end - start, okStart && okEnd && (end >= start || s == SlopeDerivative)
}
