package rrdcached

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/rrdstore/rrd"
)

func (s *server) flush(out *bufio.Writer, path string, _ []string) error {
	if err := s.store.Flush(path); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if err := s.store.View(path, func(*rrd.File) error { return nil }); err != nil {
		return err
	}
	return reply(out, "Successfully flushed "+path+".")
}

func (s *server) fetch(out *bufio.Writer, path string, args []string) error {
	query, names, err := parseFetch(args, time.Now().Unix())
	if err != nil {
		return err
	}
	var result rrd.Result
	if err := s.store.Fetch(path, query, &result); err != nil {
		return err
	}
	if len(names) == 0 {
		names = result.Names
	}
	columns := make([]int, len(names))
	for i, name := range names {
		if columns[i] = slices.Index(result.Names, name); columns[i] < 0 {
			return fmt.Errorf("%s has no data source %s", path, name)
		}
	}
	rows := result.Rows()
	fmt.Fprintf(out, "%d Success\nFlushVersion: 1\nStart: %d\nEnd: %d\nStep: %d\nDSCount: %d\nDSName: %s\n",
		rows+6, result.Start, result.Start+int64(rows)*result.Step, result.Step, len(names), strings.Join(names, " "))
	for row := range rows {
		line := append(strconv.AppendInt(out.AvailableBuffer(), result.Start+int64(row+1)*result.Step, 10), ':')
		for _, column := range columns {
			line = appendValue(append(line, ' '), result.Values[row*len(result.Names)+column], 17)
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// parseFetch reads "function [start [end [source...]]]". Times up to 0 count back from now.
func parseFetch(args []string, now int64) (query rrd.Query, names []string, err error) {
	if len(args) == 0 {
		return query, nil, errors.New("FETCH needs a function, such as AVERAGE")
	}
	if query.Function, err = rrd.ParseFunction(args[0]); err != nil {
		return query, nil, err
	}
	times := []int64{-24 * 60 * 60, 0}
	for i, text := range args[1:min(len(args), 3)] {
		if times[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			return query, nil, fmt.Errorf("%s is not a time in seconds", text)
		}
	}
	for i, t := range times {
		if t <= 0 {
			times[i] += now
		}
	}
	query.Start, query.End = times[0], times[1]
	return query, args[min(len(args), 3):], nil
}

// appendValue writes a number as C's printf does.
func appendValue(b []byte, v float64, decimals int) []byte {
	switch {
	case math.IsNaN(v):
		return append(b, "-nan"...)
	case math.IsInf(v, 1):
		return append(b, "inf"...)
	case math.IsInf(v, -1):
		return append(b, "-inf"...)
	}
	return strconv.AppendFloat(b, v, 'e', decimals, 64)
}

func (s *server) info(out *bufio.Writer, path string, _ []string) error {
	// The middle field is the value's type.
	lines := []string{"filename 2 " + filepath.Join(s.store.RealRoot(), path)}
	err := s.store.View(path, func(f *rrd.File) error {
		for key, value := range f.Info() {
			switch value := value.(type) {
			case float64:
				lines = append(lines, key+" 0 "+strings.Replace(string(appendValue(nil, value, 10)), "-nan", "NaN", 1))
			case int64:
				lines = append(lines, fmt.Sprint(key, " 1 ", value))
			default:
				lines = append(lines, fmt.Sprint(key, " 2 ", value))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return reply(out, "Info follows", lines...)
}

func (s *server) first(out *bufio.Writer, path string, args []string) error {
	return s.replyTime(out, path, func(f *rrd.File) (int64, error) {
		index, err := strconv.Atoi(strings.Join(args, " "))
		if err != nil || index < 0 || index >= len(f.Archives) {
			return 0, fmt.Errorf("FIRST needs an archive number from 0 to %d", len(f.Archives)-1)
		}
		archive := f.Archives[index]
		width := archive.Steps * f.Step
		return (f.LastUpdate()/width - archive.Rows + 1) * width, nil
	})
}

// last rounds down to a step, as rrdcached does.
func (s *server) last(out *bufio.Writer, path string, _ []string) error {
	return s.replyTime(out, path, func(f *rrd.File) (int64, error) { return f.LastUpdate() / f.Step * f.Step, nil })
}

func (s *server) replyTime(out *bufio.Writer, path string, find func(*rrd.File) (int64, error)) error {
	var t int64
	err := s.store.View(path, func(f *rrd.File) (err error) {
		t, err = find(f)
		return err
	})
	if err != nil {
		return err
	}
	return reply(out, strconv.FormatInt(t, 10))
}

func (s *server) stats(out *bufio.Writer) error {
	ours := map[string]float64{}
	for _, stat := range s.store.Stats() {
		ours[stat.Name] = stat.Value
	}
	var lines []string
	for _, name := range [][2]string{
		{"QueueLength", "pending_samples"}, {"UpdatesReceived", "samples_committed"}, {"UpdatesWritten", "rrd_writes"},
		{"DataSetsWritten", "samples_written"}, {"TreeNodesNumber", "rrd_series"}, {"JournalBytes", "journal_bytes"},
	} {
		lines = append(lines, fmt.Sprintf("%s: %.0f", name[0], ours[name[1]]))
	}
	return reply(out, "Statistics follow", lines...)
}
