// Package python runs Ganglia's Python modules, each in a child process of its own.
//
// The process starts at the first call, so it runs as whichever user gmond is by
// then. If it dies or overruns a deadline it is ended, with all that it started,
// and a later call starts it again, after a pause that grows with each failure.
package python

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
)

const (
	// startLimit is for importing and metric_init, which may outlast several calls.
	startLimit   = time.Minute
	firstPause   = time.Second
	longestPause = 5 * time.Minute
	// provenAfter is how long a process must have worked for its failures to be forgiven.
	provenAfter = 5 * time.Minute
)

// Module is one Python module. It is a collect.Collector and an io.Closer.
type Module struct {
	source Source
	params map[string]string
	env    collect.Env

	child   *child
	ready   bool // the child has described its metrics
	metrics []*collect.Metric
	byName  map[string]*collect.Metric

	failure error
	pause   time.Duration
	retryAt time.Time
}

// New prepares a module, whose metric_init will get params. It starts nothing.
func New(source Source, params map[string]string, env collect.Env) *Module {
	env.Log = env.Log.With("module", source.Name)
	return &Module{source: source, params: params, env: env}
}

// Metrics keeps offering the last known metrics while the process is down.
func (m *Module) Metrics(ctx context.Context) ([]*collect.Metric, error) {
	err := m.start(ctx)
	return m.metrics, err
}

func (m *Module) Collect(ctx context.Context, wanted []*collect.Metric, samples []collect.Sample) ([]collect.Sample, error) {
	if err := m.start(ctx); err != nil {
		return samples, err
	}
	var asked []*collect.Metric
	names := []string{}
	for _, metric := range wanted {
		if m.byName[metric.Name] == metric {
			asked, names = append(asked, metric), append(names, metric.Name)
		}
	}
	m.child.send(ctx, names)
	var first error
	var failed int
	for _, metric := range asked {
		answer, err := m.child.receive(ctx)
		if err != nil {
			return samples, m.fail(fmt.Errorf("no value came for %s: %w", metric.Name, err))
		}
		if samples, err = appendAnswer(samples, metric, answer); err != nil {
			if failed++; first == nil {
				first = fmt.Errorf("%s: %w", metric.Name, err)
			}
		}
	}
	if time.Since(m.child.started) > max(provenAfter, m.pause) {
		m.pause = 0
	}
	if failed > 1 {
		first = fmt.Errorf("%w (and %d more metrics failed)", first, failed-1)
	}
	return samples, first
}

func appendAnswer(samples []collect.Sample, metric *collect.Metric, answer reply) ([]collect.Sample, error) {
	if answer.Error != "" {
		return samples, errors.New(answer.Error)
	}
	if answer.Value == nil {
		return samples, nil
	}
	reading, known, err := sample(metric, *answer.Value)
	if known {
		samples = append(samples, reading)
	}
	return samples, err
}

// Close calls metric_cleanup and ends the process.
func (m *Module) Close() error {
	if m.child != nil {
		m.child.stop()
		m.child, m.ready = nil, false
	}
	return nil
}

// start returns nil once there is a child that is ready for requests.
func (m *Module) start(ctx context.Context) error {
	if m.ready {
		return nil
	}
	if m.child == nil {
		if time.Now().Before(m.retryAt) {
			return m.failure
		}
		var err error
		if m.child, err = startChild(m.source.Interpreter, m.source.Name, m.env.Log); err != nil {
			return m.fail(err)
		}
		m.child.send(context.WithoutCancel(ctx), setup{m.source.Path, m.params, m.env.DebugLevel})
	}
	answer, err := m.child.receive(ctx)
	switch {
	case err != nil && errors.Is(err, ctx.Err()) && time.Since(m.child.started) < startLimit:
		return fmt.Errorf("%s is still starting", m.source.Path)
	case err != nil:
		return m.fail(fmt.Errorf("%s did not start: %w", m.source.Path, err))
	case answer.Error != "":
		return m.fail(errors.New(answer.Error))
	}
	m.adopt(answer.Descriptors)
	m.ready = true
	return nil
}

// adopt takes a new child's metrics. Those that are unchanged keep their identity.
func (m *Module) adopt(descriptors []descriptor) {
	earlier := m.byName
	m.metrics, m.byName = nil, map[string]*collect.Metric{}
	for _, d := range descriptors {
		metric := d.metric()
		if same := earlier[metric.Name]; reflect.DeepEqual(same, metric) {
			metric = same
		}
		m.metrics, m.byName[metric.Name] = append(m.metrics, metric), metric
	}
}

func (m *Module) fail(cause error) error {
	if m.child != nil {
		m.child.abandon()
	}
	m.child, m.ready = nil, false
	m.pause = min(max(2*m.pause, firstPause), longestPause)
	m.retryAt = time.Now().Add(m.pause)
	m.failure = fmt.Errorf("%w; the module rests for %v before it is started again", cause, m.pause)
	return m.failure
}
