package health

import "github.com/ganglion/ganglion/internal/model/facts"

// farBehind is the lag, in log entries, past which a follower is no safe copy.
const farBehind = 1000

// progress follows a group's log. Members are sampled at different moments, so
// in a busy group their indexes differ even when nobody lags.
type progress struct {
	term   uint64
	index  uint64 // the leader's
	at     int64
	rate   float64          // entries a second
	behind map[string]int64 // since when, by member
}

// measure sets each member's lag: its distance from the leader, less what the
// log may have grown between their samples. The leader's own is what it has yet to apply.
func (p *progress) measure(c *voteCount, view *systemView) {
	earlier := p.behind
	p.behind = nil
	if c.claimant == nil {
		return
	}
	head, ok := c.claimant.says.index(facts.CommitIndex)
	if !ok {
		return
	}
	sampled := c.claimant.says.sent[facts.CommitIndex]
	p.advance(c.term, head, sampled, view.delay)
	for _, r := range c.replicas {
		position, ok := r.says.index(facts.AppliedIndex)
		if !ok {
			position, ok = r.says.index(facts.CommitIndex)
		}
		// ZooKeeper's counter restarts with each epoch, so only one term's indexes compare.
		if !ok || r.Term != nil && r.term() != c.term {
			continue
		}
		slack := p.rate * float64(max(sampled-max(r.says.sent[facts.AppliedIndex], r.says.sent[facts.CommitIndex]), 0)+1+view.delay)
		r.Lag = new(max(int64(min(head-min(position, head), maxCount))-int64(min(slack, maxCount)), 0))
		if *r.Lag <= farBehind {
			continue
		}
		// One look is not enough: a burst of writes outruns the average rate.
		since, again := earlier[r.Name]
		if !again {
			since = sampled
		}
		if p.behind == nil {
			p.behind = map[string]int64{}
		}
		if p.behind[r.Name] = since; sampled-since > view.delay && r.Fault == "" {
			if r.mark(Up, FarBehind); r == c.claimant {
				r.Note = "leads, but is far behind in applying its log"
			}
		}
	}
}

func (p *progress) advance(term, index uint64, at, delay int64) {
	switch {
	case p.at == 0 || term != p.term || index < p.index:
		p.term, p.index, p.at = term, index, at
	case at > p.at && (index > p.index || at-p.at > delay):
		p.rate = float64(index-p.index) / float64(at-p.at)
		p.index, p.at = index, at
	}
}
