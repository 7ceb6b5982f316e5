package hzclient

import (
	"io"
	"slices"
)

// version1 is the protocol of Hazelcast 3. A message is little-endian: an int32 length
// (header included), a version byte, a flags byte, the uint16 type, the int64 correlation
// id, an int32 partition, the uint16 offset of the fields, and the fields. A string has an
// int32 length, and a field that may be null follows a byte that says whether it is.
type version1 struct{}

const (
	legacyAuthenticate          = 0x0002
	legacyListenToMembers       = 0x0004
	legacyListenToLostPartition = 0x000A
	legacyPing                  = 0x000F
	legacyCollectTransactions   = 0x1602
	legacyGetLockOwnership      = 0x2604

	legacyAuthenticated      = 107
	legacyError              = 109
	legacyMemberEvent        = 200
	legacyMemberListEvent    = 201
	legacyLostPartitionEvent = 206

	legacyHeader    = 22
	legacyFlagWhole = 0xC0
	legacyFlagEvent = 0x01
)

func appendText(data []byte, text string) []byte {
	return append(little.AppendUint32(data, uint32(len(text))), text...)
}

func (c *cursor) text() string { return string(c.take(c.number(4))) }

func (c *cursor) present() bool { return c.number(1) == 0 }

func (c *cursor) address() string { return hostPort(c.text(), c.number(4)) }

func (c *cursor) member() Member {
	m := Member{Address: c.address(), UUID: c.text(), Lite: c.number(1) != 0}
	for texts := 2 * c.number(4); texts > 0 && !c.spent; texts-- { // its attributes
		c.take(c.number(4))
	}
	return m
}

func (version1) greeting() string { return "CB2" }

func (version1) encode(request message, id uint64) []byte {
	data := append(little.AppendUint32(nil, uint32(legacyHeader+len(request.fixed))), 1, legacyFlagWhole)
	data = little.AppendUint64(little.AppendUint16(data, uint16(request.kind)), id)
	data = append(data, 0xff, 0xff, 0xff, 0xff) // no partition
	return append(little.AppendUint16(data, legacyHeader), request.fixed...)
}

func (version1) read(r io.Reader) (message, error) {
	var header [legacyHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return message{}, err
	}
	size := int64(little.Uint32(header[:])) - legacyHeader
	if size < 0 || size > maxMessage || little.Uint16(header[20:]) != legacyHeader {
		return message{}, ErrMalformed
	}
	fields, err := readPayload(r, size)
	return message{kind: uint32(little.Uint16(header[6:])), id: little.Uint64(header[8:]), event: header[5]&legacyFlagEvent != 0, fixed: fields}, err
}

func (version1) failure(reply message) (string, bool) {
	if reply.kind != legacyError {
		return "", false
	}
	c := littleCursor(reply.fixed)
	c.number(4) // the code
	return c.text(), true
}

func (version1) logIn(login Login) message {
	// The cluster's name stands in for a user's.
	if login.User == "" {
		login.User = login.Cluster
	}
	const null, owner, serialization = 1, 1, 1
	fixed := append(appendText(appendText(nil, login.User), login.Password), null, null, owner)
	return message{kind: legacyAuthenticate, fixed: appendText(append(appendText(fixed, "GOO"), serialization), "3.12")}
}

func (version1) loggedIn(reply message) (view View, err error) {
	c := littleCursor(reply.fixed)
	status := c.number(1)
	if c.present() {
		c.address()
	}
	if c.present() {
		c.text() // our own UUID
	}
	if c.present() {
		view.Self = c.text()
	}
	switch {
	case c.spent || reply.kind != legacyAuthenticated:
		return view, ErrMalformed
	case status != 0:
		return view, ErrLogin
	}
	return view, nil
}

// listeners leaves out the one for partitions, which would make the cluster assign them.
func (version1) listeners() []message {
	// Only the oldest member tells of members to a listener that is local.
	const everywhere, localOnly = 0, 1
	return []message{{kind: legacyListenToMembers, fixed: []byte{everywhere}}, {kind: legacyListenToLostPartition, fixed: []byte{localOnly}}}
}

func (version1) apply(event message, to *View) {
	c := littleCursor(event.fixed)
	switch event.kind {
	case legacyMemberListEvent:
		var members []Member
		for count := c.number(4); count > 0 && !c.spent; count-- {
			members = append(members, c.member())
		}
		if !c.spent {
			to.setMembers(members)
		}
	case legacyMemberEvent:
		const added, removed = 1, 2
		member, change := c.member(), c.number(4)
		if at := to.Index(member.UUID); change == added && at < 0 {
			to.Members = append(to.Members, member)
		} else if change == removed && at >= 0 {
			to.setMembers(slices.Delete(slices.Clone(to.Members), at, at+1))
		}
	case legacyLostPartitionEvent:
		_, backups := c.number(4), c.number(4)
		to.notePartitionLost(uint32(backups))
	}
}

func (version1) ping() message    { return message{kind: legacyPing} }
func (version1) callAll() message { return message{kind: legacyCollectTransactions} }

func (version1) readLock(group Group, lock string) message {
	fixed := little.AppendUint64(little.AppendUint64(appendText(nil, group.Name), uint64(group.Seed)), uint64(group.ID))
	return message{kind: legacyGetLockOwnership, fixed: appendText(fixed, lock)}
}
