package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/ganglion/ganglion/internal/metrictext"
)

// mostComplaints bounds the bad lines that are reported one by one.
const mostComplaints = 20

// sendBatch sends each line as soon as it is read. A bad line costs only itself.
func (s *sender) sendBatch(in io.Reader, complaints io.Writer) error {
	if s.Given("name") || s.Given("value") || s.heartbeat {
		return errors.New("--batch takes names and values from standard input; leave out --name, --value and --heartbeat")
	}
	lines := metrictext.Lines(in)
	number, bad := 0, 0
	for lines.Scan() {
		number++
		if err := s.sendLine(lines.Text()); err != nil {
			if bad++; bad <= mostComplaints {
				fmt.Fprintf(complaints, "gmetric: line %d: %v\n", number, err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w; it and the rest were not sent", number+1, err)
	}
	if bad > 0 {
		return fmt.Errorf("%d of %d lines were not sent", bad, number)
	}
	return nil
}

func (s *sender) sendLine(line string) error {
	r, found, err := metrictext.ParseBatchLine(line, s.Reading)
	if !found {
		return err
	}
	return s.send(r)
}
