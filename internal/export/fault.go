package export

import (
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

// faultShownFor is how long a fault stays on the status page if it neither
// recurs nor is cleared.
const faultShownFor = 10 * time.Minute

// Fault is one thing that can be wrong with an output. The zero value is well.
// It is safe for concurrent use.
type Fault struct {
	mu          sync.Mutex
	message     string
	since, last time.Time
}

// Raise records what is wrong and what to do, and reports whether that is news.
func (f *Fault) Raise(message string) (isNew bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if isNew = !f.shown(); isNew {
		f.since = time.Now()
	}
	f.message, f.last = message, time.Now()
	return isNew
}

// Clear records that all is well, and reports whether that is news.
func (f *Fault) Clear() (isNew bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	isNew, f.message = f.shown(), ""
	return isNew
}

func (f *Fault) shown() bool { return f.message != "" && time.Since(f.last) < faultShownFor }

// Troubles lists those of the faults that are raised.
func Troubles(part string, faults ...*Fault) (troubles []model.Trouble) {
	for _, f := range faults {
		f.mu.Lock()
		if f.shown() {
			troubles = append(troubles, model.Trouble{Part: part, Message: f.message, Since: f.since.Unix()})
		}
		f.mu.Unlock()
	}
	return troubles
}

// Backoff returns the pause of an output after the given number of failures in a row.
func Backoff(failures int) time.Duration {
	return outbound.Backoff{First: 20 * time.Millisecond, Longest: 5 * time.Second, Spread: true}.After(failures)
}
