package hzclient

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
)

const healthy = "../testdata/hazelcast-5.3.0-SNAPSHOT/healthy/"

// metricsIn decodes a recorded login and the metrics that follow it.
func metricsIn(replies []byte, wanted func(prefix, name string) bool) ([]Metric, error) {
	in := bytes.NewReader(replies)
	reply, err := version2{}.read(in)
	if err == nil {
		reply, err = version2{}.read(in)
	}
	if err != nil {
		return nil, err
	}
	return decodeNewest(reply, wanted)
}

func everything(_, _ string) bool { return true }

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
	got, err := metricsIn(read(t, "n1_client.response.bin"), func(prefix, _ string) bool {
		return prefix == "cluster" || prefix == "partitions" || strings.HasPrefix(prefix, "raft")
	})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestATruncatedReplyIsAnError(t *testing.T) {
	reply := read(t, "n1_client.response.bin")
	for size := 0; size < len(reply); size += 7 {
		if metrics, err := metricsIn(reply[:size], everything); err == nil {
			t.Fatalf("%d bytes gave %d metrics", size, len(metrics))
		}
	}
}

func TestOversizeRepliesAreRefused(t *testing.T) {
	if _, err := metricsIn([]byte("\xff\xff\xff\x7f\x00\xc0"), everything); !errors.Is(err, ErrMalformed) {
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
		if metrics, err := metricsIn(replies, everything); err != nil && metrics != nil {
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
