package schedule

// outage follows a channel that fails, to tell when it works again. One write
// that succeeds proves nothing, as a refusal comes back later and fails another.
// Resending on that alone would flood the live collectors while one is down.
type outage struct {
	on, hopeful bool
	at          int64 // of the latest failure, or if hopeful, of the first success since
}

// ends records a write, and reports whether it shows that the outage is over.
func (o *outage) ends(err error, now int64) bool {
	switch {
	case err != nil:
		*o = outage{on: true, at: now}
	case !o.on || now == o.at:
	case !o.hopeful:
		o.hopeful, o.at = true, now
	default:
		*o = outage{}
		return true
	}
	return false
}

// unconfirmed reports whether another write, a second from now, would settle it.
func (o *outage) unconfirmed(now int64) bool { return o.hopeful && o.at == now }
