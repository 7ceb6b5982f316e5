package channel

import (
	"net/netip"
	"testing"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/testbed"
)

// A firewall's rejections close the socket again and again. That must not look
// like a new receiver, which every channel would get all the metrics for.
func TestReopeningTheSamePathIsNoNews(t *testing.T) {
	s := NewSender(conf.SendChannel{Host: "127.0.0.1", Port: testbed.FreePort(t)})
	for _, step := range []struct {
		host string
		want bool
	}{{"127.0.0.1", true}, {"127.0.0.1", false}, {"127.0.0.2", true}} {
		s.settings.Host = step.host
		if moved, err := s.Connect(t.Context()); err != nil || moved != step.want || s.link.Load() == nil {
			t.Errorf("to %s: got %v, %v, want %v", step.host, moved, err, step.want)
		}
		s.Close()
	}
}

func TestANameOnTheLoopbackIsPassedOver(t *testing.T) {
	for to, want := range map[string]string{"239.2.11.71": "0.0.0.0", "192.0.2.1": "0.0.0.0", "127.0.0.1": "127.0.0.1"} {
		if from, err := addressOfName(t.Context(), "localhost", netip.MustParseAddr(to)); err != nil || from.String() != want {
			t.Errorf("to %s: from %v, %v", to, from, err)
		}
	}
}
