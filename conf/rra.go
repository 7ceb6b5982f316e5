package conf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// RRAs is the list of archives that new RRD files get.
type RRAs []rra

// Archive is one archive of a file with a known step.
type Archive struct {
	CF          string // AVERAGE, MIN, MAX or LAST
	XFF         float64
	Steps, Rows int
}

type rra struct {
	cf          string
	xff         float64
	steps, rows extent
}

// extent is a count, or a length of time such as rrdtool's "1h" or "10d".
type extent struct {
	n         int64
	isSeconds bool
}

// ForStep returns the archives of a file that is updated every step. The step
// matters because rrdtool lets steps and rows be given as lengths of time,
// which are rounded up.
func (list RRAs) ForStep(step time.Duration) []Archive {
	seconds := max(1, int64(step/time.Second))
	archives := make([]Archive, len(list))
	for i, r := range list {
		steps := r.steps.count(seconds)
		archives[i] = Archive{r.cf, r.xff, int(steps), int(r.rows.count(steps * seconds))}
	}
	return archives
}

func (e extent) count(secondsEach int64) int64 {
	if e.isSeconds {
		return (e.n + secondsEach - 1) / secondsEach
	}
	return e.n
}

func archives(to *RRAs) value {
	return value{kind: "list", list: true, set: func(words []string) error {
		*to = make(RRAs, len(words))
		for i, word := range words {
			var err error
			if (*to)[i], err = parseRRA(word); err != nil {
				return fmt.Errorf("%s: %w", quote(word), err)
			}
		}
		return nil
	}}
}

func parseRRA(word string) (r rra, err error) {
	parts := strings.Split(strings.Trim(word, ", "), ":")
	if len(parts) > 1 {
		r.cf = strings.ToUpper(parts[1])
	}
	if r.cf != "" && !slices.Contains([]string{"AVERAGE", "MIN", "MAX", "LAST"}, r.cf) {
		return r, fmt.Errorf("%s archives are not supported; use AVERAGE, MIN, MAX or LAST", quote(parts[1]))
	}
	if len(parts) != 5 || r.cf == "" || !strings.EqualFold(parts[0], "RRA") {
		return r, fmt.Errorf("want RRA:FUNCTION:XFF:STEPS:ROWS, such as %q", "RRA:AVERAGE:0.5:1:5856")
	}
	r.xff, err = strconv.ParseFloat(parts[2], 64)
	if inRange := r.xff >= 0 && r.xff < 1; err != nil || !inRange {
		return r, fmt.Errorf("want an XFF of at least 0 and below 1, not %s", quote(parts[2]))
	}
	if r.steps, err = parseExtent(parts[3]); err != nil {
		return r, err
	}
	r.rows, err = parseExtent(parts[4])
	return r, err
}

func parseExtent(word string) (extent, error) {
	const day = 86400
	units := map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": day, "w": 7 * day, "M": 31 * day, "y": 366 * day}
	suffix := strings.TrimLeft(word, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(word, suffix), 10, 32)
	if n *= units[suffix]; err != nil || n < 1 || n >= 1<<31 {
		return extent{}, fmt.Errorf("want a count above 0, or a length of time such as 10d, not %s", quote(word))
	}
	return extent{n, suffix != ""}, nil
}
