package segment

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func write(records [][]byte) (file []byte, ends []int) {
	for _, record := range records {
		start := len(file)
		file = append(Begin(file), record...)
		Seal(file[start:])
		ends = append(ends, len(file))
	}
	return file, ends
}

func readAll(t *testing.T, file []byte) (records [][]byte) {
	var r Reader
	for offset, end := int64(0), int64(len(file)); offset < end; {
		record, start, err := r.Next(bytes.NewReader(file), offset, end)
		if err != nil || start < offset || start+int64(len(record)) > end {
			t.Fatalf("from %d of %d: %d bytes at %d, %v", offset, end, len(record), start, err)
		}
		if offset = start + FrameSize + int64(len(record)); record != nil {
			records = append(records, bytes.Clone(record))
		}
	}
	return records
}

// records are mostly zeros, which look the most like frames.
func records(sizes ...int) (all [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range sizes {
		record := make([]byte, size)
		for i := range record {
			record[i] = byte(random.IntN(256) * (random.IntN(4) / 3))
		}
		all = append(all, record)
	}
	return all
}

func TestAFlippedBitCostsOnlyItsRecord(t *testing.T) {
	written := records(24, 24, 1, 300, 24, 56)
	file, ends := write(written)
	for bit := range 8 * len(file) {
		damaged := bytes.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		hit, _ := slices.BinarySearch(ends, bit/8+1)
		if got := readAll(t, damaged); !slices.EqualFunc(got, slices.Delete(slices.Clone(written), hit, hit+1), bytes.Equal) {
			t.Fatalf("bit %d, in record %d, left %d records", bit, hit, len(got))
		}
	}
}

func TestALostSectorCostsOnlyItsRecords(t *testing.T) {
	written := records(200_000, 200_000, 200_000, 70_000)
	file, ends := write(written)
	clear(file[ends[0]-100:][:512])
	if got := readAll(t, file); !slices.EqualFunc(got, written[2:], bytes.Equal) {
		t.Errorf("%d records are left", len(got))
	}
}

func FuzzReader(f *testing.F) {
	sound, _ := write(records(3, 40))
	f.Add(sound[:30])
	f.Fuzz(func(t *testing.T, junk []byte) {
		last := []byte("the record after the damage")
		file, _ := write([][]byte{last})
		if got := readAll(t, append(slices.Clip(junk), file...)); len(got) == 0 || !bytes.Equal(got[len(got)-1], last) {
			t.Errorf("it read %q", got)
		}
	})
}
