package grid_test

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// nextMessage reads frames up to one flagged as the last.
func nextMessage(in io.Reader) (message []byte) {
	for {
		header := make([]byte, 6)
		if _, err := io.ReadFull(in, header); err != nil {
			return nil
		}
		payload := make([]byte, binary.LittleEndian.Uint32(header)-6)
		_, _ = io.ReadFull(in, payload)
		if message = slices.Concat(message, header, payload); header[5]&0x20 != 0 {
			return message
		}
	}
}

func frame(flags byte, payload []byte) []byte {
	return append(append(binary.LittleEndian.AppendUint32(nil, uint32(6+len(payload))), 0, flags), payload...)
}

// clientReply makes a message that has only its first frame.
func clientReply(kind uint32, fields ...byte) []byte {
	return frame(0xe0, slices.Concat(binary.LittleEndian.AppendUint32(nil, kind), make([]byte, 9), fields))
}

func clientException(class string) []byte {
	return slices.Concat(frame(0xc0, make([]byte, 13)), frame(0x10, nil), frame(0x10, nil),
		frame(0, make([]byte, 4)), frame(0, []byte(class)), frame(0x08, nil), frame(0x28, nil))
}

// membersEvent lists as many members as the health check did, all at this one's address.
func (r replay) membersEvent(self []byte, address *net.TCPAddr) []byte {
	health := struct{ ClusterSize int }{1}
	_ = json.Unmarshal(r.file("health"), &health)
	event := slices.Concat(frame(0xc2, append([]byte{2, 3, 0, 0}, make([]byte, 16)...)), frame(0x10, nil))
	for i := range health.ClusterSize {
		uuid := append(bytes.Clone(self), 0)
		uuid[1] += byte(i)
		event = slices.Concat(event, frame(0x10, nil), frame(0, uuid), frame(0x10, nil),
			frame(0, binary.LittleEndian.AppendUint32(nil, uint32(address.Port))), frame(0, []byte(address.IP.String())), frame(0x08, nil), frame(0x08, nil))
	}
	return append(event, frame(0x28, nil)...)
}

// serveClient answers the login and the metrics as captured. The captures have no other
// request, so those get an empty answer, unless they need a CP group that has no majority.
func (r replay) serveClient(conn net.Conn, in *bufio.Reader) {
	_, _ = in.Discard(3)
	login, captured := nextMessage(in), r.file("client.response")
	if !bytes.Contains(login, []byte("grid")) {
		captured = replay{"testdata/hazelcast-5.3.0-SNAPSHOT/rest-disabled", "n1"}.file("client-wrong-cluster-name.response")
	} else if exported := r.file("metrics"); exported != nil {
		accepted := nextMessage(bytes.NewReader(replay{filepath.Join(r.dir, "../healthy"), "n1"}.file("client.response")))
		captured = slices.Concat(accepted, asClientReply(string(exported)))
	}
	if captured == nil || strings.Contains(r.dir, "hazelcast-3") {
		return
	}
	replies := bytes.NewReader(captured)
	accepted, metrics := nextMessage(replies), nextMessage(replies)
	self := bytes.Clone(accepted[20:37])
	const listenToView, readMetrics, cpMembers, groupIDs, readLock = 0x000300, 0x200100, 0x201900, 0x220500, 0x070400
	for request := login; request != nil; request = nextMessage(in) {
		kind, state := binary.LittleEndian.Uint32(request[6:]), filepath.Base(r.dir)
		reply := clientReply(kind+1, 0)
		switch {
		case accepted != nil:
			reply, accepted = accepted, nil
		case kind == readMetrics:
			reply = metrics
		case kind == listenToView:
			_, _ = conn.Write(r.membersEvent(self, conn.LocalAddr().(*net.TCPAddr)))
		case kind == groupIDs:
			reply = clientException("java.lang.UnsupportedOperationException")
		case strings.HasPrefix(state, "majority-lost") && (kind == cpMembers || kind == readLock && bytes.Contains(request, []byte("METADATA"))),
			state == "majority-lost" && kind == readLock && bytes.Contains(request, []byte("default")):
			continue
		}
		copy(reply[10:18], request[10:]) // the correlation id
		_, _ = conn.Write(reply)
	}
}

// asClientReply encodes the JMX exporter's page, for a state in which the client protocol was not captured.
func asClientReply(page string) []byte {
	be := binary.BigEndian
	var words, metrics []byte
	var wordCount, count uint32
	word := func(text string) {
		words = append(be.AppendUint32(words, wordCount), 0, byte(len(text)))
		for _, char := range text {
			words = be.AppendUint16(words, uint16(char))
		}
		metrics = be.AppendUint32(metrics, wordCount)
		wordCount++
	}
	for _, line := range regexp.MustCompile(`(?m)^com_hazelcast_Metrics_(\w+)\{.*prefix="([\w.]+)"(.*)\} (\S+)`).FindAllStringSubmatch(page, -1) {
		tags := regexp.MustCompile(`\\"(\w+)=(\w+)`).FindAllStringSubmatch(line[3], -1)
		metrics = append(metrics, 0)
		word(line[2])
		word(line[1])
		metrics = append(be.AppendUint64(metrics, 1<<64-1), 0, 0, byte(len(tags)))
		for _, tag := range tags {
			word(tag[1])
			word(tag[2])
		}
		value, _ := strconv.ParseFloat(line[4], 64)
		metrics, count = be.AppendUint64(append(metrics, 0), uint64(value)), count+1
	}
	deflate := func(data []byte) []byte {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		_, _ = w.Write(data)
		w.Close()
		return packed.Bytes()
	}
	dictionary := deflate(append(be.AppendUint32(nil, wordCount), words...))
	blob := slices.Concat(be.AppendUint32([]byte{0, 1}, uint32(len(dictionary))), dictionary, be.AppendUint32(nil, count), deflate(metrics))
	head := append([]byte{1, 1, 0x20, 0}, make([]byte, 17)...)
	return slices.Concat(frame(0xc0, head), frame(0x10, nil), frame(0, blob), frame(0x08, nil), frame(0x20, make([]byte, 8)))
}
