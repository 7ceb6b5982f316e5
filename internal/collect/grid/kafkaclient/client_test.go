package kafkaclient_test

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ganglion/ganglion/internal/collect/grid/kafkaclient"
)

// scripted is a connection that gives the same bytes whatever it is asked.
type scripted struct {
	net.Conn
	replies io.Reader
}

func (s scripted) Read(p []byte) (int, error) { return s.replies.Read(p) }
func (scripted) Write(p []byte) (int, error)  { return len(p), nil }
func (scripted) Close() error                 { return nil }

func askMetadata(ctx context.Context, replies string) error {
	client := kafkaclient.Client{Dial: func(context.Context) (net.Conn, error) { return scripted{replies: strings.NewReader(replies)}, nil }}
	return client.Ask(ctx, new(kmsg.MetadataRequest), new(kmsg.MetadataResponse))
}

// offers is a reply to ApiVersions that lists Metadata, less the last byte of its highest version.
const offers = "\x00\x00\x00\x10" + "\x00\x00\x00\x01" + "\x00\x00" + "\x00\x00\x00\x01" + "\x00\x03\x00\x00\x00"

func TestRepliesOfOtherThings(t *testing.T) {
	for replies, want := range map[string]string{
		"\x15\x03\x03\x00\x02\x02\x50":                          "speaks TLS",
		"HTTP/1.1 400 Bad Request\r\n\r\n":                      "not Kafka's",
		"\x7f\x00\x00\x00\x00\x00\x00\x01":                      "larger than 32 MB",
		offers + "\x03":                                         "too old",
		offers + "\x0c":                                         "wants a login",
		offers + "\x0c\x00\x00\x00\x06\x00\x00\x00\x02\x00\x00": "not Kafka's",
	} {
		if err := askMetadata(t.Context(), replies); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", replies, err, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(offers + "\x0c\x00\x00\x00\x10\x00\x00\x00\x02\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x01\x01")
	f.Fuzz(func(t *testing.T, replies string) {
		if err := askMetadata(t.Context(), replies); err == nil && len(replies) < len(offers) {
			t.Errorf("%q passes for two replies", replies)
		}
	})
}
