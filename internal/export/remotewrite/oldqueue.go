package remotewrite

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/segment"
)

// The first release kept unsent samples in a queue of its own, which is read here and then removed.
//
// Its files are segments named by 16 digits, whose records are compressed by Snappy. The file
// "cursor" has the number (8) and offset (8) of the first record not yet taken, and their CRC-32.
// A record is a time in milliseconds (varint), a grid and a cluster (texts), and then entries, each a
// tag (varint) and a text. A sample's text is a decimal number, or empty for a stale marker.
const (
	tagHost   = 0 // later samples are this host's
	tagName   = 1 // adds a name to the record's table
	tagSample = 2 // plus oldKinds × the name's index, plus the kind

	maxOldRecord = 8 << 20
)

// The kinds of sample. For the last three, the name is the authority.
const (
	oldValue = iota
	oldRate
	oldSum
	oldNum
	oldUp
	oldDown
	oldStep
	oldKinds
)

type oldQueue struct {
	dir   string
	files []string
	next  oldPosition
	// These are bytes.
	waiting, damaged atomic.Int64
}

type oldPosition struct {
	file   uint64
	offset int64
}

func openOldQueue(dir string) *oldQueue {
	q := &oldQueue{dir: dir}
	// Without a sound cursor everything is sent, which repeats samples and loses none.
	if cursor, _ := os.ReadFile(filepath.Join(dir, "cursor")); len(cursor) == 20 && crc32.ChecksumIEEE(cursor[:16]) == binary.LittleEndian.Uint32(cursor[16:]) {
		q.next = oldPosition{binary.LittleEndian.Uint64(cursor), int64(binary.LittleEndian.Uint64(cursor[8:]))}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_, badName := strconv.ParseUint(entry.Name(), 10, 63)
		if info, err := entry.Info(); err == nil && badName == nil {
			q.files = append(q.files, entry.Name())
			q.waiting.Add(info.Size())
		}
	}
	return q
}

// records lists the unsent records. A position is past a record only once the loop has handled it.
// A file that cannot be read ends the list with its error, and can be tried again.
func (q *oldQueue) records() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, name := range q.files {
			number, _ := strconv.ParseUint(name, 10, 63)
			data, err := os.ReadFile(filepath.Join(q.dir, name))
			if err != nil {
				yield(nil, err)
				return
			}
			if number > q.next.file {
				q.next = oldPosition{number, 0}
			}
			if number == q.next.file && !q.readFile(data, yield) {
				return
			}
			q.waiting.Add(-int64(len(data)))
		}
	}
}

func (q *oldQueue) readFile(data []byte, yield func([]byte, error) bool) bool {
	var reader segment.Reader
	for end := int64(len(data)); max(q.next.offset, segment.HeaderSize) < end; {
		offset := max(q.next.offset, segment.HeaderSize)
		packed, start, _ := reader.Next(bytes.NewReader(data), offset, end) // Memory gives no errors.
		q.damaged.Add(start - offset)
		if size, err := s2.DecodedLen(packed); err == nil && size <= maxOldRecord {
			if record, err := s2.Decode(nil, packed); err == nil && !yield(record, nil) {
				return false
			}
		}
		q.next.offset = start + segment.FrameSize + int64(len(packed))
	}
	return true
}

// commit makes a restart resume after the records handled. Failing costs only repeats.
func (q *oldQueue) commit() {
	cursor := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, q.next.file), uint64(q.next.offset))
	if file, err := os.OpenFile(filepath.Join(q.dir, "cursor"), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(binary.LittleEndian.AppendUint32(cursor, crc32.ChecksumIEEE(cursor)))
		_ = file.Close()
	}
}

// remove takes the cursor last, so that no file outlives it.
func (q *oldQueue) remove() {
	for _, name := range append(q.files, "cursor", "") {
		if err := os.Remove(filepath.Join(q.dir, name)); err != nil {
			return
		}
	}
}

// addOldRecord encodes a record's samples, up to the first fault in it.
func (s *series) addOldRecord(record []byte) {
	failed := false
	skip := func(size int) {
		if size < 0 {
			failed, size = true, len(record)
		}
		record = record[size:]
	}
	number := func() uint64 { value, size := protowire.ConsumeVarint(record); skip(size); return value }
	text := func() string { value, size := protowire.ConsumeString(record); skip(size); return value }

	millis, grid, cluster := int64(number()), text(), text()
	var host string
	var names []string
	for len(record) > 0 {
		switch tag, value := number(), text(); {
		case failed:
		case tag == tagHost:
			host = value
		case tag == tagName:
			names = append(names, value)
		case (tag-tagSample)/oldKinds < uint64(len(names)):
			kind := (tag - tagSample) % oldKinds
			if kind <= oldRate {
				s.begin(millis, cluster, export.HostNameLabel, host)
			} else {
				s.begin(millis, cluster, export.GridLabel, grid)
			}
			labels := s.oldLabels(kind, names[(tag-tagSample)/oldKinds])
			if number, ok := model.ParseNumber(value); ok {
				s.add(labels, number)
			} else {
				s.end(labels)
			}
		}
	}
}

func (s *series) oldLabels(kind uint64, name string) *labels {
	switch kind {
	case oldValue:
		return s.namer.labelsOf(ofHost, name).value
	case oldRate:
		return s.namer.labelsOf(ofHost, name).companion
	case oldSum:
		return s.namer.labelsOf(ofSums, name).value
	case oldNum:
		return s.namer.labelsOf(ofSums, name).companion
	}
	family := [...]string{export.UpName, export.DownName, export.StepName}[kind-oldUp]
	return encodeLabels(export.Name{Family: family, Labels: []model.Pair{{Name: export.AuthorityLabel, Value: name}}}, export.GridLabel)
}
