package notify

import (
	"context"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/severity"
)

const (
	trialName = "GanglionTest"
	// trialLease lets a test outlast an Alertmanager's group_wait, and then end by itself.
	trialLease = 2 * time.Minute
)

// Trial is how a test of one receiver went.
type Trial struct {
	Receiver string
	Err      error
}

// Try sends a test to every receiver, whatever its filters, and leaves nothing open at any.
// What commands print goes to output. No ledger is touched, so a gmetad may be running.
func Try(ctx context.Context, settings Settings, output io.Writer) []Trial {
	all := destinations(settings)
	trials := make([]Trial, len(all))
	var trying sync.WaitGroup
	for i, d := range all {
		d.output = output
		trying.Go(func() { trials[i] = Trial{d.name, d.try(ctx)} })
	}
	trying.Wait()
	return trials
}

func (d destination) try(ctx context.Context) error {
	if d.Kind == conf.Heartbeat {
		return d.beat(ctx)
	}
	machine, _ := os.Hostname()
	now := time.Now().Unix()
	labels := map[string]string{alert.NameLabel: trialName, alert.SeverityLabel: severity.Of(d.Severity).String()}
	test := alert.Alert{
		ID: alert.Fingerprint(labels), Labels: labels, State: alert.Firing, Since: now,
		Annotations: map[string]string{alert.Summary: "Test from gmetad on " + machine, alert.Description: "Nothing is wrong. Somebody ran gmetad --notify-test."},
	}
	key := "ganglion-test-" + strconv.FormatInt(now, 10)
	if err := d.send(ctx, message{key: key, news: []*alert.Alert{&test}}); err != nil {
		return err
	}
	if policy := d.policy(); policy.relay || !policy.program && !policy.incidents {
		return nil
	}
	test.State, test.Ended, test.Ending = alert.Resolved, now, alert.Recovered
	return d.send(ctx, message{key: key, news: []*alert.Alert{&test}})
}
