package aggregate

const (
	// maxSkew is how far, in seconds, a source's clock may be from ours and still
	// time its history, as it does in stock.
	maxSkew = 60
	// maxClockLead is how far ahead of our own clock history may be carried on.
	// Beyond it, our clock must have been wrong and been corrected.
	maxClockLead = 600
	// heartbeatSteps is how many steps may pass between two readings that are
	// still joined in history.
	heartbeatSteps = 8
)

// sampling is the timing of one poll of one cluster.
type sampling struct {
	now   int64 // on our clock
	time  int64 // in history
	step  int64
	isNew bool // false if it repeats the last poll's moment
}

// since returns the seconds from an earlier sample, if a rate may be taken over them.
func (s sampling) since(earlier int64) (seconds float64, ok bool) {
	elapsed := s.time - earlier
	return float64(elapsed), elapsed > 0 && elapsed <= heartbeatSteps*s.step
}

// clock times a source's polls so that its history always moves forward and is
// never far from true, whatever the source's own clock does.
type clock struct {
	localTime int64
	sampled   int64
	wrong     bool
}

func (c *clock) sampleTime(localTime, now int64) (sampled int64, isNew bool) {
	repeated := localTime == c.localTime
	c.localTime, c.wrong = localTime, max(localTime-now, now-localTime) > maxSkew
	switch {
	case !c.wrong && localTime > c.sampled:
		c.sampled = localTime
	case !c.wrong && repeated:
		return c.sampled, false // A child gmetad that has not polled again yet.
	case now > c.sampled || c.sampled-now > maxClockLead:
		c.sampled = now
	default:
		c.sampled++
	}
	return c.sampled, true
}
