package remote

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

const maxAnswerBytes = 512 << 20

// FamilyLabel is where a query keeps a series' name from a function that would drop it.
const FamilyLabel = "__family__"

// Labels are those of one series.
type Labels struct {
	Family, Grid, Cluster, Host, Metric, Authority string
	// All has every label but the name, in no order.
	All []model.Pair
}

// UnmarshalJSON reads an object of labels.
func (l *Labels) UnmarshalJSON(data []byte) error {
	var all map[string]string
	err := json.Unmarshal(data, &all)
	*l = Labels{
		Family: cmp.Or(all[FamilyLabel], all["__name__"]), Grid: all[export.GridLabel], Cluster: all[export.ClusterLabel],
		Host: all[export.HostNameLabel], Metric: all[export.MetricLabel], Authority: all[export.AuthorityLabel],
	}
	for name, value := range all {
		if name != FamilyLabel && name != "__name__" {
			l.All = append(l.All, model.Pair{Name: name, Value: value})
		}
	}
	return err
}

// Result is one series of an answer.
type Result struct {
	Labels Labels `json:"metric"`
	Points Points `json:"values"`
}

// Point is a value at a second.
type Point struct {
	Time  int64
	Value float64
}

// Points are in time order.
type Points []Point

// UnmarshalJSON reads [[time,"value"],...] without an allocation for each point.
// It leaves out what is not finite, as are the stale markers that some stores return.
func (p *Points) UnmarshalJSON(data []byte) error {
	*p = make(Points, 0, bytes.Count(data, []byte{'"'})/2)
	for {
		before, rest, more := bytes.Cut(data, []byte{'"'})
		if !more {
			return nil
		}
		var text []byte
		text, data, _ = bytes.Cut(rest, []byte{'"'})
		seconds, ok := parseNumber(bytes.TrimRight(before[bytes.LastIndexByte(before, '[')+1:], ", \t\r\n"))
		if !ok || math.Abs(seconds) > 1<<40 {
			return errors.New("a sample has no time")
		}
		if value, ok := parseNumber(text); ok && (len(*p) == 0 || int64(seconds) > (*p)[len(*p)-1].Time) {
			*p = append(*p, Point{int64(seconds), value})
		}
	}
}

// readList visits the items of the array under the given key, and fails unless the store vouches for them all.
func readList[T any](from io.Reader, key string, visit func(T)) error {
	limited := &io.LimitedReader{R: from, N: maxAnswerBytes}
	decoder := json.NewDecoder(limited)
	var listed, partial bool
	var warnings []string
	var readField func(name string) error
	readField = func(name string) error {
		switch name {
		case key:
			listed = true
			return readMembers(decoder, '[', func(string) error {
				var item T
				err := decoder.Decode(&item)
				if err == nil {
					visit(item)
				}
				return err
			})
		case "data":
			return readMembers(decoder, '{', readField)
		case "warnings":
			return decoder.Decode(&warnings)
		case "isPartial":
			return decoder.Decode(&partial)
		}
		return decoder.Decode(new(json.RawMessage))
	}
	err := readMembers(decoder, '{', readField)
	if err == nil && !listed {
		err = fmt.Errorf("it has no %s", key)
	}
	// Some releases of Prometheus put advice among the warnings.
	warnings = slices.DeleteFunc(warnings, func(text string) bool { return strings.HasPrefix(text, "PromQL info") })
	switch {
	case limited.N == 0:
		return fmt.Errorf("the answer is over %d MB; ask for fewer hosts or a shorter time", maxAnswerBytes>>20)
	case err != nil:
		return fmt.Errorf("the answer is not a whole one from a Prometheus query API: %w", err)
	case len(warnings) > 0:
		return fmt.Errorf("the store warns that its answer may be incomplete: %.200q", warnings[0])
	case partial:
		return errors.New("the store says that its answer is partial")
	}
	_, _ = io.Copy(io.Discard, limited) // So that the connection is used again.
	return nil
}

// readMembers calls read for each item of an array, or each field of an object with its name.
func readMembers(decoder *json.Decoder, opening json.Delim, read func(name string) error) error {
	token, err := decoder.Token()
	if err == nil && token != opening {
		return fmt.Errorf("it has %.40q where %v belongs", fmt.Sprint(token), opening)
	}
	for err == nil && decoder.More() {
		if opening == '{' {
			token, err = decoder.Token()
		}
		if name, _ := token.(string); err == nil {
			err = read(name)
		}
	}
	if err == nil {
		_, err = decoder.Token() // An answer that is cut short does not close.
	}
	return err
}

func parseNumber(text []byte) (float64, bool) {
	return model.ParseNumber(string(text))
}
