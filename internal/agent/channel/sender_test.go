package channel

import (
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
