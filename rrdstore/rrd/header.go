package rrd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Sizes of the header's blocks. docs/storage.md has the fields.
const (
	leadSize       = 128
	definitionSize = 120 // of a source or an archive
	clockSize      = 16  // 8 before version 3
	stepStateSize  = 112
	rowStateSize   = 80
	nameSize       = 20
	readingSize    = 30

	magic  = "RRD\x00"
	marker = 8.642135e130 // shows the byte order and alignment
	// unknownBits is the NaN that rrdtool writes, which is not math.NaN().
	unknownBits = 0xfff8 << 48
)

// ErrFormat is wrapped by errors about a damaged or foreign file.
var ErrFormat = errors.New("not a usable RRD file")

func formatError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
}

func stateOffset(sources, archives int) int { return leadSize + (sources+archives)*definitionSize }

func headerSize(sources, archives, clock int) int {
	return stateOffset(sources, archives) + clock + sources*stepStateSize + archives*(sources*rowStateSize+8)
}

func getInt(b []byte) int64     { return int64(binary.LittleEndian.Uint64(b)) }
func putInt(b []byte, v int64)  { binary.LittleEndian.PutUint64(b, uint64(v)) }
func getFloat(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }

func putFloat(b []byte, v float64) {
	bits := math.Float64bits(v)
	if math.IsNaN(v) {
		bits = unknownBits
	}
	binary.LittleEndian.PutUint64(b, bits)
}

func getText(b []byte) []byte {
	text, _, _ := bytes.Cut(b, []byte{0})
	return text
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// decodeLead checks the first block, and returns the size of the whole header.
func (f *File) decodeLead(b []byte) (int, error) {
	if len(b) < leadSize || string(b[:4]) != magic {
		return 0, formatError("it has no RRD header")
	}
	if getFloat(b[16:]) != marker {
		return 0, formatError("it is from another kind of machine; convert it with rrdtool dump and restore")
	}
	switch string(b[4:8]) {
	case "0001", "0002":
		f.clockSize = 8
	case "0003", "0004", "0005":
		f.clockSize = clockSize
	default:
		return 0, formatError("its version is %q", b[4:8])
	}
	sources, archives := getInt(b[24:]), getInt(b[32:])
	if checkCounts(sources, archives) != nil {
		return 0, formatError("its header is damaged, or from a 32-bit machine (convert it with rrdtool dump and restore)")
	}
	f.Step = getInt(b[40:])
	f.Sources, f.Archives = resize(f.Sources, int(sources)), resize(f.Archives, int(archives))
	return headerSize(int(sources), int(archives), f.clockSize), nil
}

func (f *File) decodeDefinition() error {
	b := f.header[leadSize:]
	for i := range f.Sources {
		kind := nameIndex(sourceTypeNames, b[nameSize:])
		if kind < 0 {
			return formatError("data source type %q is not supported", getText(b[nameSize:2*nameSize]))
		}
		name := f.Sources[i].Name // usually the same as in the last file
		if text := getText(b[:nameSize]); string(text) != name {
			name = string(text)
		}
		f.Sources[i] = Source{name, SourceType(kind), getInt(b[40:]), getFloat(b[48:]), getFloat(b[56:])}
		b = b[definitionSize:]
	}
	for i := range f.Archives {
		function := nameIndex(functionNames, b)
		if function < 0 {
			return formatError("archive function %q is not supported", getText(b[:nameSize]))
		}
		f.Archives[i] = Archive{Function(function), getFloat(b[40:]), getInt(b[32:]), getInt(b[24:])}
		b = b[definitionSize:]
	}
	if err := f.Check(); err != nil {
		return formatError("%v", err)
	}
	return nil
}

func nameIndex(names []string, field []byte) int {
	text := getText(field[:nameSize])
	return slices.IndexFunc(names, func(name string) bool { return name == string(text) })
}

func (f *File) encodeDefinition() {
	b := f.header
	copy(b, magic+"0003")
	putFloat(b[16:], marker)
	putInt(b[24:], int64(len(f.Sources)))
	putInt(b[32:], int64(len(f.Archives)))
	putInt(b[40:], f.Step)
	b = b[leadSize:]
	for _, source := range f.Sources {
		if source.Type >= DCounter {
			copy(f.header[4:], "0005")
		}
		low, high := source.bounds()
		copy(b, source.Name)
		copy(b[nameSize:], source.Type.String())
		putInt(b[40:], source.Heartbeat)
		putFloat(b[48:], low)
		putFloat(b[56:], high)
		b = b[definitionSize:]
	}
	for _, archive := range f.Archives {
		copy(b, archive.Function.String())
		putInt(b[24:], archive.Rows)
		putInt(b[32:], archive.Steps)
		putFloat(b[40:], archive.XFF)
		b = b[definitionSize:]
	}
}

func (f *File) stateOffset() int { return stateOffset(len(f.Sources), len(f.Archives)) }

// readingField returns a source's last reading where it lies in the header.
func (f *File) readingField(source int) []byte {
	return f.header[f.stateOffset()+f.clockSize+source*stepStateSize:][:readingSize]
}

func (f *File) decodeState() error {
	f.resizeState()
	b := f.State()
	f.last = getInt(b)
	if f.last < 0 || f.last > MaxTime {
		return formatError("its last update is at %d", f.last)
	}
	b = b[f.clockSize:]
	for i := range f.steps {
		f.steps[i] = stepState{unknown: getInt(b[32:]), sum: getFloat(b[40:])}
		b = b[stepStateSize:]
	}
	for i := range f.rows {
		f.rows[i] = rowState{getFloat(b), getInt(b[8:]), getFloat(b[64:]), getFloat(b[72:])}
		b = b[rowStateSize:]
	}
	for i := range f.rings {
		f.rings[i].newest = getInt(b[8*i:])
		if f.rings[i].newest < 0 || f.rings[i].newest >= f.Archives[i].Rows {
			return formatError("the row pointer of archive %d is out of range", i)
		}
	}
	return nil
}

func (f *File) encodeState() {
	b := f.State()
	clear(b[:f.clockSize])
	putInt(b, f.last)
	b = b[f.clockSize:]
	for _, step := range f.steps {
		putInt(b[32:], step.unknown)
		putFloat(b[40:], step.sum)
		b = b[stepStateSize:]
	}
	for _, row := range f.rows {
		putFloat(b, row.value)
		putInt(b[8:], row.unknown)
		putFloat(b[64:], row.primary)
		putFloat(b[72:], row.secondary)
		b = b[rowStateSize:]
	}
	for i := range f.rings {
		putInt(b[8*i:], f.rings[i].newest)
	}
}
