package external

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/metrictext"
	"github.com/ganglion/ganglion/internal/model"
)

// Script runs a command, and reads the metrics that it prints.
type Script struct {
	Source
	Name, Command string

	running chan error // set while a run that was killed has not ended
}

// Poll returns the script's metrics if it ended well, and exec_ok.
func (s *Script) Poll(ctx context.Context) ([]collect.Sample, error) {
	p := s.begin(s.Name)
	output, err := s.run(ctx)
	if err == nil {
		err = p.readOutput(output)
	}
	if err != nil {
		p = s.begin(s.Name)
	}
	err = cmp.Or(err, p.skippedError())
	outcome := "1"
	if err != nil {
		outcome = "0"
	}
	// It has no job, so that it has one name for all scripts.
	ok, _ := p.metric("exec_ok", nil)
	ok.Name = model.JoinLabels("exec_ok", []model.Pair{{Name: "script", Value: s.Name}})
	ok.Title, ok.Description = "Script Succeeded", "1 if the script's last run ended well, and all that it printed was understood"
	ok.Extra = []model.Pair{{Name: "GROUP", Value: "scripts"}}
	_ = p.add(ok, "", outcome) // A script may report it itself.
	return p.finish(), err
}

// readOutput takes each line in whichever format it is. A bad one costs only itself.
func (p *poll) readOutput(output []byte) error {
	var text metrictext.Exposition
	lines, number := metrictext.Lines(bytes.NewReader(output)), 0
	for lines.Scan() {
		number++
		if err := p.readLine(&text, strings.TrimSpace(lines.Text())); err != nil {
			p.skip(fmt.Errorf("line %d: %w", number, err))
		} else if err := p.overflow(); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", number+1, err)
	}
	return nil
}

func (p *poll) readLine(text *metrictext.Exposition, line string) error {
	// NAME VALUE is Prometheus's if a comment has described it, or the series are a job's.
	words := strings.Fields(line)
	bare := len(words) == 2 && (text.Describes(words[0]) || p.Job != "" && model.IsLabelName(strings.ReplaceAll(words[0], ":", "_")))
	// The other parser explains line ends that are only CR.
	if !strings.Contains(line, "\r") && (bare || strings.HasPrefix(line, "#") || metrictext.IsPrometheusLine(line)) {
		s, found, err := text.ParseLine(line)
		if !found || !p.wants(s.Name, s.Family) {
			return err
		}
		return p.addPrometheus(s)
	}
	r, found, err := metrictext.ParseBatchLine(line, metrictext.Reading{Slope: "both", Group: p.group})
	if !found {
		return err
	}
	return p.addReading(r)
}

func (p *poll) addReading(r metrictext.Reading) error {
	base, labels, err := r.Split()
	if err != nil || !p.wants(base) {
		return err
	}
	metric, err := p.metric(base, labels)
	r.Name = metric.Name
	switch err = cmp.Or(err, r.Check()); {
	case err != nil:
		return err
	case r.Type != "string" && strings.TrimSpace(r.Value) == "":
		return errors.New("the value is empty; leave the line out if there is none")
	case plain(r.Name) != r.Name:
		return fmt.Errorf("the name %.80q would break a stock gmond's XML; leave out &, < and control characters", r.Name)
	case r.Spoof != "" && !strings.Contains(r.Spoof, ":"):
		return fmt.Errorf("the spoofed host %.80q has no colon; write it as IP:NAME", r.Spoof)
	}
	metric.Type, metric.Units, metric.Slope = r.Type, r.Units, model.ParseSlope(r.Slope)
	metric.Title, metric.Description = cmp.Or(r.Title, base), r.Desc
	metric.TMax, metric.DMax = cmp.Or(uint32(r.TMax), metric.TMax), cmp.Or(uint32(r.DMax), metric.DMax)
	for _, group := range r.Groups() {
		metric.Extra = append(metric.Extra, model.Pair{Name: "GROUP", Value: group})
	}
	for _, pair := range []model.Pair{{Name: "CLUSTER", Value: r.Cluster}, {Name: model.SpoofHost, Value: r.Spoof}} {
		if pair.Value != "" {
			metric.Extra = append(metric.Extra, pair)
		}
	}
	return p.add(metric, r.Spoof, plain(r.Value))
}
