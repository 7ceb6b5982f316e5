package health

// longestTrial is how long states may alternate before the latest is believed.
const longestTrial = 6

// confirmAfter is how many seconds a state must last to be believed. Members are
// sampled up to two seconds apart, so in any change their accounts briefly disagree.
func confirmAfter(state State) int64 {
	switch state {
	case OK, Unavailable:
		return 2
	case Split:
		return 4
	}
	return 3
}

// debounce holds back a change of state until it has lasted, and then dates it from its start.
type debounce struct {
	state State // as believed
	since int64

	// The trial of the seconds in which the state has been another.
	began    int64 // 0 without a trial
	run      State // the latest state in it
	runBegan int64
	outage   int64 // its first second without service
}

// admit takes the state at a moment, and returns the second from which the
// moment's verdict holds, or false while it is not believed.
func (d *debounce) admit(state State, at moment) (int64, bool) {
	switch {
	case state == d.state:
		d.began = 0
		return at.now, true
	case at.abrupt || d.state == "":
		*d = debounce{state: state, since: at.now}
		return at.now, true
	case d.began == 0:
		d.began, d.run, d.outage = at.now, "", 0
	}
	if state != d.run {
		d.run, d.runBegan = state, at.now
	}
	if state == Unavailable && d.outage == 0 {
		d.outage = at.now
	}
	tried := at.now - d.began + 1
	recovered := d.state == Unavailable && (state == OK || state == Degraded) && tried >= confirmAfter(OK)
	if at.now-d.runBegan+1 < confirmAfter(state) && !recovered && (tried < longestTrial || state == Split) {
		return 0, false
	}
	since := d.began
	if state == Unavailable {
		since = d.outage
	}
	*d = debounce{state: state, since: since}
	return since, true
}

// timer times how long a condition has held.
type timer struct {
	on    bool
	since int64
}

// held records whether the condition holds now, and reports whether it has for so many seconds.
func (t *timer) held(condition bool, seconds, now int64) bool {
	if condition && !t.on {
		t.since = now
	}
	t.on = condition
	return condition && now-t.since >= seconds
}
