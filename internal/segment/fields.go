package segment

import "encoding/binary"

// AppendString appends a length and the text, as Fields.Bytes reads them.
func AppendString(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// Fields reads the inside of a record. After a bad field it is empty, gives zeros, and has Failed.
type Fields struct {
	Rest   []byte
	Failed bool
}

// Fail marks the record as bad.
func (f *Fields) Fail() { f.Rest, f.Failed = nil, true }

// Uint reads an unsigned varint.
func (f *Fields) Uint() uint64 {
	number, size := binary.Uvarint(f.Rest)
	if size <= 0 {
		f.Fail()
		return 0
	}
	f.Rest = f.Rest[size:]
	return number
}

// Int reads a zigzag varint.
func (f *Fields) Int() int64 {
	number := f.Uint()
	return int64(number>>1) ^ -int64(number&1)
}

// Count reads an unsigned varint that may not be above the limit.
func (f *Fields) Count(limit int) int {
	number := f.Uint()
	if limit < 0 || number > uint64(limit) {
		f.Fail()
		return 0
	}
	return int(number)
}

// Byte reads one byte.
func (f *Fields) Byte() byte {
	if b := f.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Take returns the next bytes without copying them, or nil if there are too few.
func (f *Fields) Take(size int) []byte {
	if size > len(f.Rest) {
		f.Fail()
		return nil
	}
	taken := f.Rest[:size]
	f.Rest = f.Rest[size:]
	return taken
}

// Bytes reads a length and that many bytes.
func (f *Fields) Bytes() []byte { return f.Take(f.Count(len(f.Rest))) }
