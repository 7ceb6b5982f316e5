package remotewrite

import (
	"encoding/binary"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// kind says which of a metric's series a sample belongs to. The numbers are on disk.
type kind uint64

const (
	kindValue kind = iota // a host's value as it was sent
	kindRate              // a host's counter, per second between its last two readings
	kindSum               // a cluster's total, or for a counter its rate
	kindNum               // the hosts in that total
	// These describe a cluster to other gmetads. The name is the writer's authority.
	kindUp
	kindDown
	kindStep
	kinds
)

// The names of the series other than the hosts' own values.
const (
	rateName = "ganglion_rate"
	sumName  = "ganglion_summary_sum"
	numName  = "ganglion_summary_num"
	upName   = "ganglion_summary_up"
	downName = "ganglion_summary_down"
	stepName = "ganglion_summary_step_seconds"
)

// A record is a heading, and then entries that are each a tag and a text.
// docs/exports.md gives the bytes.
const (
	tagHost   = 0 // later samples are this host's
	tagName   = 1 // adds a name to the record's table
	tagSample = 2 // plus kinds × the name's index, plus the kind

	// stale is the text of a sample that ends its series.
	stale = ""

	recordSamples = 2000
	recordBytes   = 256 << 10
	// maxText keeps one absurd name or value from making a whole record unreadable.
	maxText = 64 << 10
)

// recorder packs samples of one cluster and moment into records that each stand alone.
type recorder struct {
	emit    func(record []byte)
	record  []byte
	heading int // its length
	names   map[string]uint64
	host    string
	samples int
	number  []byte
}

func (r *recorder) begin(grid, cluster string, millis int64) {
	r.record = binary.AppendUvarint(r.record[:0], uint64(millis))
	r.record = protowire.AppendString(protowire.AppendString(r.record, grid), cluster)
	r.heading = len(r.record)
}

func (r *recorder) add(k kind, host, name, text string) {
	if r.tag(k, host, name) {
		r.record = protowire.AppendString(r.record, text[:min(len(text), maxText)])
	}
}

func (r *recorder) addNumber(k kind, host, name string, value float64) {
	if r.tag(k, host, name) {
		r.number = strconv.AppendFloat(r.number[:0], value, 'g', 15, 64)
		r.record = protowire.AppendBytes(r.record, r.number)
	}
}

func (r *recorder) tag(k kind, host, name string) (ok bool) {
	if len(host) > maxText || len(name) > maxText {
		return false
	}
	if r.samples >= recordSamples || len(r.record) >= recordBytes {
		r.end()
	}
	if host != r.host {
		r.record, r.host = protowire.AppendString(append(r.record, tagHost), host), host
	}
	index, known := r.names[name]
	if !known {
		index = uint64(len(r.names))
		r.record, r.names[name] = protowire.AppendString(append(r.record, tagName), name), index
	}
	r.record = binary.AppendUvarint(r.record, tagSample+index*uint64(kinds)+uint64(k))
	r.samples++
	return true
}

func (r *recorder) end() {
	if r.samples > 0 {
		r.emit(r.record)
	}
	r.record, r.host, r.samples = r.record[:r.heading], "", 0
	clear(r.names)
}

// fields reads a record. After a bad field it is empty and has failed.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) number() uint64 {
	number, size := protowire.ConsumeVarint(f.rest)
	f.skip(size)
	return number
}

func (f *fields) text() []byte {
	text, size := protowire.ConsumeBytes(f.rest)
	f.skip(size)
	return text
}

func (f *fields) skip(size int) {
	if size < 0 {
		f.failed, size = true, len(f.rest)
	}
	f.rest = f.rest[size:]
}
