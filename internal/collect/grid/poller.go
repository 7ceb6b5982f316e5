package grid

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model/facts"
)

const (
	// pollWait is how long a poll waits for the calls that it starts. A slower one
	// is picked up by a later poll.
	pollWait = 400 * time.Millisecond

	defaultPatience    = 2 * time.Second
	defaultSurveyEvery = time.Minute
	surveyLimit        = 30 * time.Second
	surveyGap          = 5 * time.Second // the least, however much changes

	// A member logs each request that it rejects, so a probe that has been
	// rejected this often in a row is spaced out.
	rejectionsAllowed = 5
	rejectedGap       = 10 * time.Second
	// tlsCheckGap spaces out handshakes with a member that may not speak TLS.
	tlsCheckGap = time.Minute
)

// Poller is a grid module.
type Poller struct {
	options
	endpoint *endpoint
	reader   reader
	life     context.Context // of the lanes, which outlast a poll
	end      context.CancelFunc

	probe, read, survey lane
	surveyEvery         time.Duration
	answer              answer // to the latest probe
	everAnswered        bool
	rejections          int
	readWanted          bool
	surveyWanted        bool
	tlsCheck            struct {
		at     time.Time
		speaks bool
	}

	known  *sheet   // all the facts, as of the last poll
	groups []string // those that the member held when it last answered
	peers  peers
	outbox outbox
}

func newPoller(sys system, given params) (*Poller, error) {
	p := &Poller{surveyEvery: cmp.Or(sys.surveyEvery, defaultSurveyEvery), known: &sheet{}}
	var err error
	if p.options, err = given.options(sys); err != nil {
		return nil, err
	}
	if p.endpoint, err = newEndpoint(given, sys.url); err != nil {
		return nil, err
	}
	if p.reader, err = sys.open(p.endpoint, given); err != nil {
		return nil, err
	}
	if sys.voter {
		p.groups = []string{mainGroup}
	}
	p.life, p.end = context.WithCancel(context.Background())
	p.read = lane{call: p.readMember, limit: p.timeout}
	if r, ok := p.reader.(prober); ok {
		p.probe = lane{call: r.probe, limit: cmp.Or(sys.patience, defaultPatience)}
	}
	if r, ok := p.reader.(surveyor); ok {
		p.survey = lane{call: r.survey, limit: surveyLimit}
	}
	p.peers.endpoint = p.endpoint
	p.peers.greeter, _ = p.reader.(greeter)
	p.outbox = newOutbox(p.options)
	return p, nil
}

// Clashes reports whether two modules would send the same metrics.
func (p *Poller) Clashes(other *Poller) bool {
	return p.instance == other.instance && p.member == other.member
}

// CheckFiles reads the certificates, keys and secrets that the params name.
func (p *Poller) CheckFiles() error { return p.endpoint.checkFiles() }

func (p *Poller) Interval() time.Duration { return time.Second }

func (p *Poller) Close() error {
	p.end()
	for _, l := range []*lane{&p.probe, &p.read, &p.survey} {
		l.finish(context.Background())
	}
	p.peers.close()
	if r, ok := p.reader.(closer); ok {
		r.close()
	}
	p.endpoint.closeIdle()
	return nil
}

// Poll starts the calls that are due, and returns the facts that are due. It
// returns them even with an error, to say that the member is down or cannot be read.
func (p *Poller) Poll(ctx context.Context) ([]collect.Sample, error) {
	wait, cancel := context.WithTimeout(ctx, pollWait)
	defer cancel()
	polled, now := time.Now(), ended()
	before := p.answer
	p.finishProbe(now)
	fresh := p.read.finish(now)
	p.survey.finish(now)
	if p.answer != before { // The next probe may end within this poll, and must not hide a hang.
		p.merge()
		p.outbox.record(p.known, polled)
	}
	if p.read.pending() { // The first read tells the probe what kind of member this is.
		p.startRead()
		if fresh = p.read.finish(wait); !fresh {
			return nil, nil
		}
	}
	p.startProbe()
	p.peers.start(p.life)
	p.startRead()
	p.finishProbe(wait)
	p.startRead() // the answer may have called for one
	fresh = p.read.finish(wait) || fresh
	p.peers.finish(wait)
	if p.probe.pending() {
		return nil, nil
	}
	p.merge()
	p.startSurvey()

	p.outbox.record(p.known, polled)
	samples, news := p.outbox.due(p.known, fresh)
	if !news {
		return samples, nil
	}
	return samples, p.trouble()
}

// Inspect makes every call once, waits for them all, and returns every fact.
func (p *Poller) Inspect(ctx context.Context) ([]collect.Sample, error) {
	if p.read.start(ctx, 0); p.read.finish(ctx) && p.read.last.err == nil {
		p.survey.start(ctx, 0)
		p.survey.finish(ctx)
	}
	p.probe.start(ctx, 0)
	p.finishProbe(ctx)
	if p.read.pending() || p.probe.pending() {
		return nil, ctx.Err()
	}
	p.merge()
	return p.outbox.all(p.known), p.trouble()
}

func (p *Poller) trouble() error {
	if p.known.partialErr == nil {
		return nil
	}
	return fmt.Errorf("reading %s: %w", p.endpoint.base.Host, p.known.partialErr)
}

func (p *Poller) finishProbe(wait context.Context) {
	if !p.probe.finish(wait) {
		return
	}
	latest := interpret(p.probe.last.err, p.everAnswered)
	if voters := p.probe.last.sheet.voters; latest.serving == facts.Served && len(voters) > 0 && 2*p.peers.lost(voters) >= len(voters) {
		latest = answer{serving: facts.Refused, cause: "it cannot reach a majority"}
	}
	if latest != p.answer {
		p.readWanted, p.surveyWanted = true, true
	}
	p.readWanted = p.readWanted || p.probe.last.sheet.readWanted
	p.answer, p.everAnswered = latest, p.everAnswered || latest.answered()
	if p.rejections++; latest.serving != facts.Unknown || timedOut(p.probe.last.err) {
		p.rejections = 0
	}
}

func (p *Poller) startProbe() {
	var gap time.Duration
	if p.rejections >= rejectionsAllowed {
		gap = rejectedGap
	}
	p.probe.start(p.life, gap)
}

func (p *Poller) startRead() {
	gap := p.interval
	if p.readWanted || p.known.values[facts.Name{Fact: facts.State}] == facts.Down {
		gap = time.Second
	}
	if p.read.start(p.life, gap) {
		p.readWanted = false
	}
}

func (p *Poller) startSurvey() {
	if p.known.values[facts.Name{Fact: facts.State}] != facts.Up {
		return
	}
	gap := p.surveyEvery
	if p.surveyWanted {
		gap = min(gap, surveyGap)
	}
	if p.survey.start(p.life, gap) {
		p.surveyWanted = false
	}
}

// readMember is the reader's read. If that fails for no clear reason, it finds out
// whether the member wants TLS, as a TLS server gives no sensible reply to plain text.
func (p *Poller) readMember(ctx context.Context, sheet *sheet) error {
	err := p.reader.read(ctx, sheet)
	if err == nil || p.endpoint.secure() {
		return err
	}
	if state, _ := diagnose(err); state != facts.Unknown || setupMistake(err) != "" {
		return err
	}
	if time.Since(p.tlsCheck.at) > tlsCheckGap {
		p.tlsCheck.at, p.tlsCheck.speaks = time.Now(), p.endpoint.speaksTLS(ctx)
	}
	if p.tlsCheck.speaks {
		return unreadable("it speaks TLS; start url with https://", nil)
	}
	return err
}
