package rrd

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// SourceType says how a data source's readings become rates.
type SourceType uint8

// The data source types.
const (
	Gauge    SourceType = iota // the reading is the value
	Counter                    // a running total, an unsigned integer that may wrap
	Derive                     // a running total, an integer that may fall
	Absolute                   // a total that restarts at each reading
	DCounter                   // a fractional Counter, which does not wrap
	DDerive                    // a fractional Derive
)

// Function says how an archive consolidates steps into a row.
type Function uint8

// The consolidation functions.
const (
	Average Function = iota
	Min
	Max
	Last
)

var (
	sourceTypeNames = []string{"GAUGE", "COUNTER", "DERIVE", "ABSOLUTE", "DCOUNTER", "DDERIVE"}
	functionNames   = []string{"AVERAGE", "MIN", "MAX", "LAST"}
)

func (t SourceType) String() string { return sourceTypeNames[t] }
func (f Function) String() string   { return functionNames[f] }

// ParseFunction returns the function that rrdtool calls name.
func ParseFunction(name string) (Function, error) {
	i := slices.Index(functionNames, name)
	if i < 0 {
		return 0, fmt.Errorf("%q is not AVERAGE, MIN, MAX or LAST", name)
	}
	return Function(i), nil
}

// Limits that keep arithmetic on times and offsets far from overflow.
const (
	// MaxTime is the latest time that a file can hold.
	MaxTime      = 1 << 40
	maxParts     = 1 << 10 // sources or archives in a file
	maxRowStates = 1 << 14 // sources times archives
	maxCount     = 1 << 31 // rows in an archive, or seconds in a row
)

// Source is one column of a file.
type Source struct {
	Name string
	Type SourceType
	// Heartbeat is the longest gap, in seconds, that is not unknown.
	Heartbeat int64
	// Rates outside Min and Max are unknown. NaN is no bound, and so is leaving both zero.
	Min, Max float64
}

// Archive is one ring of consolidated rows.
type Archive struct {
	Function Function
	XFF      float64 // the share of a row's steps that may be unknown
	Steps    int64   // per row
	Rows     int64
}

// ParseArchive reads a definition such as "RRA:AVERAGE:0.5:1:5856".
func ParseArchive(text string) (Archive, error) {
	fields := strings.Split(text, ":")
	if len(fields) != 5 || fields[0] != "RRA" {
		return Archive{}, fmt.Errorf("archive %q: write it as RRA:function:xff:steps:rows", text)
	}
	function, err := ParseFunction(fields[1])
	if err != nil {
		return Archive{}, fmt.Errorf("archive %q: %w", text, err)
	}
	xff, xffErr := strconv.ParseFloat(fields[2], 64)
	steps, stepsErr := strconv.ParseInt(fields[3], 10, 64)
	rows, rowsErr := strconv.ParseInt(fields[4], 10, 64)
	if errors.Join(xffErr, stepsErr, rowsErr) != nil {
		return Archive{}, fmt.Errorf("archive %q: xff must be a number, and steps and rows whole numbers", text)
	}
	archive := Archive{function, xff, steps, rows}
	if err := archive.check(1); err != nil {
		return Archive{}, fmt.Errorf("archive %q: %w", text, err)
	}
	return archive, nil
}

func (a Archive) String() string {
	return fmt.Sprintf("RRA:%s:%g:%d:%d", a.Function, a.XFF, a.Steps, a.Rows)
}

func (a Archive) check(step int64) error {
	switch {
	case a.Function > Last:
		return errors.New("the function must be AVERAGE, MIN, MAX or LAST")
	case !(a.XFF >= 0 && a.XFF < 1):
		return errors.New("xff must be at least 0 and below 1")
	case a.Steps < 1 || a.Steps > maxCount/step:
		return fmt.Errorf("steps must be from 1 to %d", maxCount/step)
	case a.Rows < 1 || a.Rows > maxCount:
		return fmt.Errorf("rows must be from 1 to %d", int64(maxCount))
	}
	return nil
}

// Definition is the shape of a file, fixed when it is created.
type Definition struct {
	Step     int64 // seconds
	Sources  []Source
	Archives []Archive
}

// Check reports why no file can have this definition.
func (d *Definition) Check() error {
	if d.Step < 1 || d.Step > maxCount {
		return fmt.Errorf("the step must be from 1 to %d seconds", int64(maxCount))
	}
	if err := checkCounts(int64(len(d.Sources)), int64(len(d.Archives))); err != nil {
		return err
	}
	for _, source := range d.Sources {
		if source.Name == "" || len(source.Name) >= nameSize || source.Type > DDerive || source.Heartbeat < 1 {
			return fmt.Errorf("data source %q needs a name of 1 to 19 bytes, a known type and a heartbeat", source.Name)
		}
	}
	for i, archive := range d.Archives {
		if err := archive.check(d.Step); err != nil {
			return fmt.Errorf("archive %d: %w", i, err)
		}
	}
	return nil
}

func checkCounts(sources, archives int64) error {
	if min(sources, archives) < 1 || max(sources, archives) > maxParts || sources*archives > maxRowStates {
		return fmt.Errorf("a file holds 1 to %d data sources and archives, and at most %d pairs of them", maxParts, maxRowStates)
	}
	return nil
}

// Size returns the bytes in a new file.
func (d *Definition) Size() int64 {
	return int64(headerSize(len(d.Sources), len(d.Archives), clockSize)) + d.dataSize(len(d.Archives))
}

// dataSize returns the bytes in the rows of the first n archives.
func (d *Definition) dataSize(n int) (size int64) {
	for _, archive := range d.Archives[:n] {
		size += archive.Rows * int64(len(d.Sources)) * 8
	}
	return size
}

func (s Source) bounds() (low, high float64) {
	if s.Min == 0 && s.Max == 0 {
		return math.NaN(), math.NaN()
	}
	return s.Min, s.Max
}
