package hzclient

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strconv"
)

// version2 is the protocol of Hazelcast 4 and later. A message is a run of frames, each
// a little-endian int32 length (header included), uint16 flags and a payload. The first
// payload has the int32 type, the int64 correlation id, an int32 partition (in a reply,
// one byte) and the fields of fixed size. Each other field has frames of its own, and
// a list or structure lies between a begin and an end frame.
type version2 struct{}

const (
	typeError                 = 0
	typeAuthenticate          = 0x000100
	typeListenToView          = 0x000300
	typeMembersEvent          = 0x000302
	typePartitionsEvent       = 0x000303
	typeListenToLostPartition = 0x000600
	typeLostPartitionEvent    = 0x000602
	typePing                  = 0x000B00
	typeGetLockOwnership      = 0x070400
	typeCollectTransactions   = 0x140200

	flagWhole = 0xC000
	flagLast  = 0x2000
	flagBegin = 0x1000
	flagEnd   = 0x0800
	flagNull  = 0x0400
	flagEvent = 0x0200

	frameHeader = 6
	replyHeader = 13
	eventHeader = 16
	uuidSize    = 17 // with its is-null byte

	maxFrames = 1 << 17
)

var little = binary.LittleEndian

type frame struct {
	flags   uint16
	payload []byte
}

func textFrame(text string) frame { return frame{payload: []byte(text)} }

func (version2) greeting() string { return "CP2" }

func (version2) encode(request message, id uint64) (data []byte) {
	head := little.AppendUint64(little.AppendUint32(nil, request.kind), id)
	head = append(head, 0xff, 0xff, 0xff, 0xff) // no partition
	frames := append([]frame{{flagWhole, append(head, request.fixed...)}}, request.frames...)
	frames[len(frames)-1].flags |= flagLast
	for _, f := range frames {
		data = little.AppendUint32(data, uint32(frameHeader+len(f.payload)))
		data = append(little.AppendUint16(data, f.flags), f.payload...)
	}
	return data
}

func (version2) read(r io.Reader) (message, error) {
	frames, err := readFrames(r)
	if err != nil {
		return message{}, err
	}
	head, event := frames[0].payload, frames[0].flags&flagEvent != 0
	size := replyHeader
	if event {
		size = eventHeader
	}
	if len(head) < size {
		return message{}, ErrMalformed
	}
	return message{little.Uint32(head), little.Uint64(head[4:]), event, head[size:], frames[1:]}, nil
}

func readFrames(r io.Reader) (frames []frame, err error) {
	var header [frameHeader]byte
	for room := int64(maxMessage); len(frames) < maxFrames; {
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return nil, err
		}
		size := int64(little.Uint32(header[:])) - frameHeader
		if room -= size; size < 0 || room < 0 {
			break
		}
		payload, err := readPayload(r, size)
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame{little.Uint16(header[4:]), payload})
		if frames[len(frames)-1].flags&flagLast != 0 {
			return frames, nil
		}
	}
	return nil, ErrMalformed
}

// readPayload's buffer grows with what arrives, not with what is announced.
func readPayload(r io.Reader, size int64) ([]byte, error) {
	if size <= bytes.MinRead {
		payload := make([]byte, size)
		_, err := io.ReadFull(r, payload)
		return payload, err
	}
	var payload bytes.Buffer
	_, err := io.CopyN(&payload, r, size)
	return payload.Bytes(), err
}

// field is one frame, or the fields between a begin and its end frame.
type field []frame

// fields splits a run of frames.
func (f field) fields() (fields []field) {
	start, depth := 0, 0
	for i, each := range f {
		switch {
		case each.flags&flagBegin != 0:
			if depth++; depth == 1 {
				start = i + 1
			}
		case each.flags&flagEnd != 0:
			if depth--; depth == 0 {
				fields = append(fields, f[start:i])
			}
		case depth == 0:
			fields = append(fields, f[i:i+1])
		}
	}
	return fields
}

// at returns an inner field, which is empty if there is none.
func (f field) at(index int) field {
	if fields := f.fields(); index < len(fields) {
		return fields[index]
	}
	return nil
}

func (f field) bytes() []byte {
	if len(f) == 0 {
		return nil
	}
	return f[0].payload
}

func (version2) failure(reply message) (string, bool) {
	if reply.kind != typeError {
		return "", false
	}
	// A list of an exception and its causes, each with a code and a class.
	return string(field(reply.frames).at(0).at(0).at(1).bytes()), true
}

func (version2) logIn(login Login) message {
	fixed := make([]byte, uuidSize+1)
	_, _ = rand.Read(fixed[1:uuidSize])
	fixed[uuidSize] = 1 // the serialization version
	user, password := frame{flags: flagNull}, frame{flags: flagNull}
	if login.User != "" {
		user, password = textFrame(login.User), textFrame(login.Password)
	}
	return message{kind: typeAuthenticate, fixed: fixed, frames: []frame{
		textFrame(login.Cluster), user, password, textFrame("GOO"), textFrame("1.0"), textFrame("gmond"), {flags: flagBegin}, {flags: flagEnd},
	}}
}

func (version2) loggedIn(reply message) (View, error) {
	c := littleCursor(reply.fixed)
	status, self, _, partitions := c.number(1), c.take(uuidSize), c.number(1), c.number(4)
	switch {
	case c.spent || reply.kind != typeAuthenticate+1:
		return View{}, ErrMalformed
	case status != 0:
		return View{}, ErrLogin
	}
	return View{Self: string(self), Partitions: int(partitions)}, nil
}

func (version2) listeners() []message {
	const localOnly = 1
	return []message{{kind: typeListenToView}, {kind: typeListenToLostPartition, fixed: []byte{localOnly}}}
}

func (version2) apply(event message, to *View) {
	body := field(event.frames)
	switch event.kind {
	case typeMembersEvent:
		var members []Member
		for _, member := range body.at(0).fields() {
			fixed, address := littleCursor(member.at(0).bytes()), member.at(1)
			port := littleCursor(address.at(0).bytes()).number(4)
			members = append(members, Member{
				UUID: string(fixed.take(uuidSize)), Lite: fixed.number(1) != 0, Address: hostPort(string(address.at(1).bytes()), port),
			})
		}
		to.setMembers(members)
	case typePartitionsEvent:
		// A list of lists of partitions, and then their owners.
		owners := slices.Collect(slices.Chunk(body.at(1).bytes(), uuidSize))
		to.Owned = map[string]int{}
		for i, partitions := range body.at(0).fields() {
			if i < len(owners) {
				to.Owned[string(owners[i])] = len(partitions.bytes()) / 4
			}
		}
	case typeLostPartitionEvent:
		c := littleCursor(event.fixed)
		_, backups := c.number(4), c.number(4)
		to.notePartitionLost(uint32(backups))
	}
}

func hostPort(host string, port uint64) string {
	return net.JoinHostPort(host, strconv.FormatUint(port, 10))
}

func (version2) ping() message    { return message{kind: typePing} }
func (version2) callAll() message { return message{kind: typeCollectTransactions} }

func (version2) readLock(group Group, lock string) message {
	id := little.AppendUint64(little.AppendUint64(nil, uint64(group.Seed)), uint64(group.ID))
	return message{kind: typeGetLockOwnership, frames: []frame{
		{flags: flagBegin}, {payload: id}, textFrame(group.Name), {flags: flagEnd}, textFrame(lock),
	}}
}
