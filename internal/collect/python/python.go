// Package python runs Ganglia's Python modules, each in a child process of its own.
//
// The process starts at the first call, so it runs as whichever user gmond is by
// then. If it dies or overruns a deadline it is ended, with all that it started,
// and a later call starts it again, after a pause that grows with each failure.
//
// A module runs under the usual interpreter unless its errors show that it needs
// the machine's Python 2.
package python

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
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
	// longestProbation bounds how long values are withheld after a thread has died.
	longestProbation = time.Minute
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

	interpreters []string // in the order in which they are tried
	attempt      int      // which of them the child runs
	refusals     error    // why those before it could not load the module
	reordered    bool     // Python 2 has been put first

	// probation is how long a new child must live before its values count. A thread
	// that died may do so again, and until then the callbacks return placeholders.
	probation time.Duration

	failure error
	pause   time.Duration
	retryAt time.Time
}

// New prepares a module, whose metric_init will get params. It starts nothing.
func New(source Source, params map[string]string, env collect.Env) *Module {
	env.Log = env.Log.With("module", source.Name)
	return &Module{source: source, params: params, env: env, interpreters: slices.Clone(source.Interpreters)}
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
	before := len(samples)
	for _, metric := range asked {
		answer, err := m.child.receive(ctx)
		switch {
		case err != nil:
			samples = m.trusted(samples, before)
			return samples, m.fail(fmt.Errorf("no value came for %s: %w", metric.Name, err))
		case answer.Python2 && m.preferPython2():
			return m.Collect(ctx, wanted, samples[:before])
		case answer.ThreadDied:
			m.probation = min(2*time.Since(m.child.started), longestProbation)
			return samples[:before], m.fail(fmt.Errorf("one of its threads died: %w", m.explain(answer)))
		case answer.Error != "":
			err = m.explain(answer)
		default:
			samples, err = appendAnswer(samples, metric, answer)
		}
		if err != nil {
			if failed++; first == nil {
				first = fmt.Errorf("%s: %w", metric.Name, err)
			}
		}
	}
	if time.Since(m.child.started) > max(provenAfter, m.pause) {
		m.pause, m.probation = 0, 0
	}
	// Many modules catch their own errors, print them and return None.
	if printed := m.child.output.lastWords(); failed == 0 && len(asked) > 0 && len(samples) == before && printed != "" {
		first = errors.New("its callbacks gave no value" + printed)
	} else if failed > 1 {
		first = fmt.Errorf("%w (and %d more metrics failed)", first, failed-1)
	}
	return m.trusted(samples, before), first
}

// trusted drops the samples from the given place on while the child is on probation.
func (m *Module) trusted(samples []collect.Sample, from int) []collect.Sample {
	if time.Since(m.child.started) < m.probation {
		return samples[:from]
	}
	return samples
}

// preferPython2 ends a child that loaded the module but cannot run it, so that the
// next is Python 2. It does so once, as the module may only be broken Python 3.
func (m *Module) preferPython2() bool {
	if m.reordered || m.attempt > 0 || len(m.interpreters) < 2 {
		return false
	}
	m.reordered = true
	slices.Reverse(m.interpreters)
	m.discard()
	return true
}

func (m *Module) explain(answer reply) error {
	switch {
	case !answer.Python2:
		return errors.New(answer.Error)
	case m.source.hasPython2:
		return fmt.Errorf("%s; this looks like Python 2 code", answer.Error)
	}
	return fmt.Errorf("%s; this looks like %s", answer.Error, needsPython2)
}

func appendAnswer(samples []collect.Sample, metric *collect.Metric, answer reply) ([]collect.Sample, error) {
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
		if m.child, err = startChild(m.interpreters[m.attempt], m.source.Name, m.env.Log); err != nil {
			return m.fail(err)
		}
		m.child.send(context.WithoutCancel(ctx), setup{m.source.Path, m.params, m.env.DebugLevel})
	}
	answer, err := m.child.receive(ctx)
	switch {
	case err != nil && errors.Is(err, ctx.Err()) && time.Since(m.child.started) < startLimit:
		return fmt.Errorf("%s is still starting", m.source.Path)
	case err != nil:
		return m.tryNext(ctx, fmt.Errorf("%s did not start: %w", m.source.Path, err), m.reordered)
	case answer.Error != "":
		return m.tryNext(ctx, m.explain(answer), answer.WrongPython || answer.Python2 || m.reordered)
	}
	m.adopt(answer.Descriptors)
	m.ready, m.refusals = true, nil
	m.env.Log.Debug("a Python module has started", "interpreter", m.interpreters[m.attempt])
	return nil
}

// tryNext starts the module under the next interpreter if that may help, and otherwise fails.
func (m *Module) tryNext(ctx context.Context, cause error, mayHelp bool) error {
	next := mayHelp && m.attempt+1 < len(m.interpreters)
	if next || m.attempt > 0 {
		cause = errors.Join(m.refusals, fmt.Errorf("under %s: %w", m.interpreters[m.attempt], cause))
	}
	if !next {
		return m.fail(cause)
	}
	m.discard()
	m.attempt, m.refusals = m.attempt+1, cause
	return m.start(ctx)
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

func (m *Module) discard() {
	if m.child != nil {
		m.child.abandon()
	}
	m.child, m.ready = nil, false
}

func (m *Module) fail(cause error) error {
	m.discard()
	m.attempt, m.refusals = 0, nil // The file may be mended meanwhile.
	m.pause = min(max(2*m.pause, firstPause), longestPause)
	m.retryAt = time.Now().Add(m.pause)
	m.failure = fmt.Errorf("%w; the module rests for %v before it is started again", cause, m.pause)
	return m.failure
}
