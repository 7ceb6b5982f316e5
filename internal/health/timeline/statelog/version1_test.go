package statelog

import (
	"os"
	"path/filepath"
	"testing"
)

// That release wrote the file from the values a, b, c and c, ten seconds apart.
func TestVersion1IsReadInPlace(t *testing.T) {
	const name = "00000001-100.log"
	for fault, test := range map[string]struct {
		spoil   func([]byte) []byte
		want    string
		damaged int
	}{
		"none":             {func(b []byte) []byte { return b }, "100~a 110=b 120=c gap:131-200 200~z", 0},
		"unwritten header": {func(b []byte) []byte { clear(b[:28]); return b }, "100~a 110=b 120=c gap:121-200 200~z", 0},
		"flipped bit":      {func(b []byte) []byte { b[len(b)-1]++; return b }, "100~a 110=b gap:111-200 200~z", 1},
	} {
		t.Run(fault, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join("testdata/50a7bc7", name))
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, name), test.spoil(data), 0o600); err != nil {
				t.Fatal(err)
			}
			log := open(t, dir, roomy)
			put(log, 200, "z")
			flush(t, log, true)
			log = open(t, dir, roomy)
			expect(t, log, 100, 201, test.want)
			if got := len(log.Stats().Damaged); got != test.damaged {
				t.Errorf("%d files reported, want %d", got, test.damaged)
			}
		})
	}
}
