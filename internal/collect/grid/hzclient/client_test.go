package hzclient

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

const healthy = "../testdata/hazelcast-5.3.0-SNAPSHOT/healthy/"

// tape is a connection that plays recorded replies, and records requests.
type tape struct {
	net.Conn
	replies  io.Reader
	requests bytes.Buffer
}

func (t *tape) Read(p []byte) (int, error)  { return t.replies.Read(p) }
func (t *tape) Write(p []byte) (int, error) { return t.requests.Write(p) }
func (t *tape) SetDeadline(time.Time) error { return nil }
func (t *tape) Close() error                { return nil }

func play(replies []byte, wanted func(string) bool) ([]Metric, []byte, error) {
	conn := &tape{replies: bytes.NewReader(replies)}
	client := &Client{Dial: func(context.Context) (net.Conn, error) { return conn, nil }}
	metrics, err := client.Metrics(context.Background(), Login{Cluster: "grid"}, wanted)
	return metrics, conn.requests.Bytes(), err
}

func everything(string) bool { return true }

func read(t testing.TB, name string) []byte {
	content, err := os.ReadFile(healthy + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func deflate(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return packed.Bytes()
}

func blobOf(dictionary, metrics []byte, count uint32) []byte {
	blob := append(binary.BigEndian.AppendUint32([]byte{0, 1}, uint32(len(dictionary))), dictionary...)
	return append(binary.BigEndian.AppendUint32(blob, count), metrics...)
}

func TestAgreesWithAnIndependentDecoding(t *testing.T) {
	var want []Metric
	for line := range bytes.Lines(read(t, "n1_client.decoded.jsonl")) {
		var m struct {
			Metric
			Name string `json:"metric"`
		}
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatal(err)
		}
		m.Metric.Name = m.Name
		want = append(want, m.Metric)
	}
	got, _, err := play(read(t, "n1_client.response.bin"), func(prefix string) bool {
		return prefix == "cluster" || prefix == "partitions" || strings.HasPrefix(prefix, "raft")
	})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestRequestsAreThoseThatAMemberAccepted(t *testing.T) {
	_, got, _ := play(read(t, "n1_client.response.bin"), everything)
	want := bytes.Replace(read(t, "n1_client.request.bin"), []byte("\x0d\x00\x00\x00\x00\x00monitor"), []byte("\x0b\x00\x00\x00\x00\x00gmond"), 1)
	const clientUUID = 3 + frameHeader + 16 + 1
	copy(want[clientUUID:clientUUID+16], got[clientUUID:])
	if !bytes.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
}

func TestATruncatedReplyIsAnError(t *testing.T) {
	reply := read(t, "n1_client.response.bin")
	for size := 0; size < len(reply); size += 7 {
		if metrics, _, err := play(reply[:size], everything); err == nil {
			t.Fatalf("%d bytes gave %d metrics", size, len(metrics))
		}
	}
}

func TestOversizeRepliesAreRefused(t *testing.T) {
	if _, _, err := play([]byte("\xff\xff\xff\x7f\x00\xc0"), everything); !errors.Is(err, ErrMalformed) {
		t.Errorf("a frame of 2 GB: %v", err)
	}
	empty, bomb := deflate(make([]byte, 4)), deflate(make([]byte, maxInflated+1))
	if _, err := decodeBlob(blobOf(empty, empty, 0), everything); err != nil {
		t.Errorf("an empty blob: %v", err)
	}
	for _, blob := range [][]byte{blobOf(bomb, empty, 0), blobOf(empty, bomb, 1), blobOf(empty, empty, 1<<31)} {
		if _, err := decodeBlob(blob, everything); !errors.Is(err, ErrMalformed) {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(read(f, "n1_client.response.bin"))
	f.Fuzz(func(t *testing.T, replies []byte) {
		if metrics, _, err := play(replies, everything); err != nil && metrics != nil {
			t.Errorf("metrics with %v", err)
		}
	})
}

// FuzzBlob starts behind zlib, whose checksum would turn nearly every mutation away.
func FuzzBlob(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02\x00\x00\x00\x00\x00\x01\x00a\x00\x00\x00\x01\x01\x01\x00b"),
		append(append(make([]byte, 19), 1, 0, 0, 0, 0, 0, 0, 0, 1), make([]byte, 9)...), uint32(1))
	f.Fuzz(func(t *testing.T, dictionary, data []byte, count uint32) {
		words, _ := decodeWords(&cursor{data: dictionary})
		metrics, _ := decodeMetrics(&cursor{data: data}, uint64(count), words, everything)
		if len(metrics) > len(data)/10 {
			t.Errorf("%d metrics from %d bytes", len(metrics), len(data))
		}
	})
}
