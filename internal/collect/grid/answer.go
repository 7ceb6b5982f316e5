package grid

import (
	"errors"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// servingError is a probe's finding that the member answers, but that clients fail.
type servingError struct {
	serving string // facts.Refused or facts.Partial
	cause   string
}

func (e *servingError) Error() string { return e.cause }

// notServing is for a member through which clients would fail.
func notServing(cause string) error { return &servingError{facts.Refused, cause} }

// partlyServing is for proof that a part of the system fails, whichever member is asked.
func partlyServing(cause string) error { return &servingError{facts.Partial, cause} }

// errNoAnswerHere is from the probe of a member that cannot speak for the system,
// such as a standby or a worker.
var errNoAnswerHere = errors.New("this member cannot say whether the system serves")

// answer is what a probe's error means.
type answer struct {
	serving string // empty if the member has nothing to say
	down    bool
	cause   string
}

func (a answer) answered() bool {
	return a.serving == facts.Served || a.serving == facts.Refused || a.serving == facts.Partial
}

func interpret(err error, everAnswered bool) answer {
	if failing, ok := errors.AsType[*servingError](err); ok {
		return answer{serving: failing.serving, cause: failing.cause}
	}
	switch {
	case err == nil:
		return answer{serving: facts.Served}
	case errors.Is(err, errNoAnswerHere):
		return answer{}
	case timedOut(err) && !wraps[*failure](err) && everAnswered:
		return answer{serving: facts.Hangs, cause: "it leaves a client's request unanswered"}
	case timedOut(err) && !wraps[*failure](err):
		return answer{serving: facts.Unknown, cause: "it has not yet answered a client's request"}
	}
	state, cause := diagnose(err)
	if state == facts.Down {
		return answer{down: true, cause: cause}
	}
	return answer{serving: facts.Unknown, cause: cause}
}
