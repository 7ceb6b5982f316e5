package statelog

import (
	"encoding/binary"
	"hash/crc32"
)

// Version 1 had the same contents in a framing of its own, checked by CRC-32C. Its header
// was the magic, the end (8), the size (8) and a checksum (4). A frame was a checksum (4),
// the length of the packed records (4), the time (8) and those records.
const (
	version1Magic      = "GHLG\x01\x00\x00\x00"
	version1HeaderSize = 28
)

func version1Checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// decodeVersion1Header gives the size that the file would have today. Frames are as long as they were.
func decodeVersion1Header(data []byte) (h header, ok bool) {
	if len(data) < version1HeaderSize || string(data[:8]) != version1Magic || version1Checksum(data[:24]) != binary.LittleEndian.Uint32(data[24:]) {
		return header{}, false
	}
	h = header{end: int64(binary.LittleEndian.Uint64(data[8:])), size: int64(binary.LittleEndian.Uint64(data[16:])) + headerSize - version1HeaderSize}
	return h, h.size >= headerSize
}

// upgradeFrames returns a file's frames in today's framing, as far as they are sound, or
// nil if it is not of version 1. The frames tell, since a crash may have torn the header.
func upgradeFrames(file []byte) (frames []byte) {
	for rest := file[min(version1HeaderSize, len(file)):]; len(rest) >= 16; {
		size := 16 + int64(binary.LittleEndian.Uint32(rest[4:]))
		if size > int64(len(rest)) || version1Checksum(rest[4:size]) != binary.LittleEndian.Uint32(rest) {
			break
		}
		frames, rest = frame{int64(binary.LittleEndian.Uint64(rest[8:])), rest[16:size]}.appendTo(frames), rest[size:]
	}
	return frames
}
