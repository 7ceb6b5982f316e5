package aggregate

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

const (
	// sendJitter is the most by which the moment of one reading seems to move from
	// poll to poll, since ages are in whole seconds at each hop.
	sendJitter = 2
	// watchedReadings is how long a counter is watched after it has fallen.
	watchedReadings = 16
	// doubtedReadings is how long it has no rate after it has leapt back only once.
	doubtedReadings = 3
	// startJitter is how far a host's start may seem to move, as an sFlow agent's is worked out from its uptime.
	startJitter = 5
)

// counter works out one running total's rate, between the moments at which its
// readings were sent. That rate stands until the next reading, and is the only
// one: history, sums and exports all take it from here.
type counter struct {
	last    reading
	change  float64
	seconds int64 // 0 while the rate is unknown
	counted bool  // it has had a rate, so its sum is not whole without one

	fellFrom float64
	watched  uint8 // readings left
	leaps    uint8 // back to where it fell from, while it has been watched
}

// reading is a running total as it was sent.
type reading struct {
	text    string
	sent    int64  // on the part's steady clock
	sender  string // its address
	started int64  // its gmond's start
	// mistimed means that a clock has stepped, so sent is only when it was seen.
	mistimed bool
}

// erratic reports whether the total keeps falling and leaping back, as when two senders share its name.
func (c *counter) erratic() bool { return c.leaps > 1 }

func (c *counter) rate() (float64, bool) {
	if c.seconds == 0 {
		return 0, false
	}
	return c.change / float64(c.seconds), true
}

// observe takes the reading that a poll lists. Readings more than span seconds apart give no rate.
func (c *counter) observe(next reading, slope model.Slope, span int64) {
	last := c.last
	seconds := next.sent - last.sent
	continues := last.text != "" && next.sender == last.sender && !next.mistimed
	if continues && (seconds < 1 || next.text == last.text && seconds <= sendJitter) {
		return
	}
	if c.last = next; seconds > 60 || !continues {
		c.last.text = strings.Clone(next.text) // It may be kept long, and would hold on to a whole old poll.
	}
	if !continues {
		c.seconds = 0
		return
	}
	change, known := c.moved(last.text, next.text, slope, seconds)
	// After a restart it may count from anywhere, so only a rise that is in line with the last is believed.
	if last.started != 0 && next.started > last.started+startJitter && c.seconds > 0 && c.isLeap(math.Abs(change), seconds) {
		known = false
	}
	if c.change, c.seconds = change, seconds; !known || last.mistimed || seconds > span {
		c.seconds = 0
	}
	c.counted = c.counted || c.seconds > 0
}

// moved returns how far the total went between two readings, if that can be told.
func (c *counter) moved(before, after string, slope model.Slope, seconds int64) (change float64, known bool) {
	change, known = difference(before, after)
	if !known || slope == model.SlopeDerivative {
		return change, known
	}
	if change < 0 {
		if rise, wrapped := c.wrap(before, after, change, seconds); wrapped && c.leaps == 0 {
			return rise, true
		}
		c.fellFrom, _ = model.ParseNumber(before)
		c.watched = watchedReadings
		return 0, false
	}
	if c.watched == 0 {
		return change, true
	}
	// A counter that was reset climbs back over many readings, and not in one.
	reached, _ := model.ParseNumber(after)
	if c.watched--; reached >= c.fellFrom && reached-change < c.fellFrom && c.isLeap(change, seconds) {
		c.leaps, c.watched = min(c.leaps+1, 2), watchedReadings
	}
	if c.watched == 0 {
		c.leaps = 0
	}
	return change, c.leaps == 0 || c.leaps == 1 && c.watched <= watchedReadings-doubtedReadings
}

// rateSlack is how many times its last rate a counter may rise and still be in line with it.
const rateSlack = 4

func (c *counter) isLeap(change float64, seconds int64) bool {
	rate, _ := c.rate()
	return change > rateSlack*rate*float64(seconds)
}

// wrap tells a fall at 32 or 64 bits from a reset. It is a wrap if the rise that
// this implies is in line with the last rate, or small. With no rate to go by, more counts as small.
func (c *counter) wrap(before, after string, change float64, seconds int64) (rise float64, wrapped bool) {
	smallRise := float64(1 << 20)
	if rate, _ := c.rate(); rate > 0 {
		smallRise = 1 << 16
	}
	from, errFrom := strconv.ParseUint(before, 10, 64)
	to, errTo := strconv.ParseUint(after, 10, 64)
	switch top, _ := model.ParseNumber(before); {
	case errFrom == nil && errTo == nil && from >= 1<<63:
		rise = float64(to - from)
	case top < 1<<32 && change == math.Trunc(change) && change < -1<<31:
		rise = change + 1<<32
	default:
		return 0, false
	}
	return rise, rise >= 0 && (rise <= smallRise || !c.isLeap(rise, seconds))
}

// difference subtracts the digits as they were sent, since a float64 holds neither a large counter nor a tenth.
func difference(before, after string) (float64, bool) {
	const exactDigits = 15
	if change, ok := plainDifference(before, after); ok {
		return change, true
	}
	if max(len(before), len(after)) > exactDigits {
		from, errFrom := strconv.ParseUint(before, 10, 64)
		to, errTo := strconv.ParseUint(after, 10, 64)
		if errFrom == nil && errTo == nil {
			return math.Copysign(float64(max(from, to)-min(from, to)), float64(cmp.Compare(to, from))), true
		}
	}
	from, okFrom := model.ParseNumber(before)
	to, okTo := model.ParseNumber(after)
	return to - from, okFrom && okTo && !math.IsInf(to-from, 0)
}

func plainDifference(before, after string) (float64, bool) {
	from, fromDecimals, okFrom := model.ParsePlain(before)
	to, toDecimals, okTo := model.ParsePlain(after)
	for ; fromDecimals < toDecimals && max(from, -from) < 1e17; fromDecimals++ {
		from *= 10
	}
	for ; toDecimals < fromDecimals && max(to, -to) < 1e17; toDecimals++ {
		to *= 10
	}
	return float64(to-from) / math.Pow10(toDecimals), okFrom && okTo && fromDecimals == toDecimals
}
