package rrd

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	b, err := os.ReadFile(path)
	must(t, err)
	if strings.HasSuffix(path, ".gz") {
		r, err := gzip.NewReader(bytes.NewReader(b))
		must(t, err)
		b, err = io.ReadAll(r)
		must(t, err)
	}
	return b
}

// image is a file in memory. It panics if written out of bounds.
type image []byte

func (m image) WriteAt(b []byte, offset int64) (int, error) {
	return copy(m[offset:offset+int64(len(b)):len(m)], b), nil
}

func (m image) load(f *File) error { return f.Load(bytes.NewReader(m), int64(len(m))) }

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// rowsText writes a result as rrdtool fetch does.
func rowsText(r *Result) string {
	var text strings.Builder
	for row := range r.Rows() {
		fmt.Fprintf(&text, "%d:", r.Start+int64(row+1)*r.Step)
		for _, v := range r.Values[row*len(r.Names):][:len(r.Names)] {
			fmt.Fprintf(&text, " %.10e", v)
		}
		text.WriteString("\n")
	}
	return strings.ReplaceAll(text.String(), "NaN", "-nan")
}

func TestGoldenVectors(t *testing.T) {
	for _, saveEach := range []bool{true, false} {
		stored := image(read(t, "testdata/vector-before.rrd"))
		var f File
		must(t, stored.load(&f))
		for _, line := range strings.Split(strings.TrimSpace(string(read(t, "testdata/vector-updates.txt"))), "\n")[1:] {
			fields := strings.Split(line, ":")
			must(t, f.Update(number(fields[0]), fields[1:]...))
			if saveEach {
				must(t, f.Save(stored))
				must(t, stored.load(&f))
			}
		}
		for _, fetch := range strings.Split(string(read(t, "testdata/vector-fetch.txt")), "$ ")[1:] {
			head, want, _ := strings.Cut(fetch, "\n\n")
			args := strings.Fields(head)
			function, err := ParseFunction(args[3])
			must(t, err)
			var result Result
			must(t, f.Fetch(Query{Function: function, Start: number(args[5]), End: number(args[7]), Resolution: number(args[9])}, &result))
			if got := rowsText(&result); strings.TrimSpace(got) != strings.TrimSpace(want) {
				t.Errorf("%s\ngot\n%swant\n%s", head, got, want)
			}
		}
		must(t, f.Save(stored))
		if !bytes.Equal(stored, read(t, "testdata/vector-after.rrd")) {
			t.Errorf("saving each update: %v; the file differs from rrdtool's", saveEach)
		}
	}
}

func TestInfoOfGmetadFiles(t *testing.T) {
	for _, name := range []string{"host", "summary"} {
		var f File
		must(t, image(read(t, "testdata/gmetad-"+name+"-load_one.rrd.gz")).load(&f))
		var got strings.Builder
		for key, value := range f.Info() {
			fmt.Fprintf(&got, map[string]string{"string": "%s = %q\n", "int64": "%s = %d\n", "float64": "%s = %.10e\n"}[fmt.Sprintf("%T", value)], key, value)
		}
		if _, want, _ := strings.Cut(string(read(t, "testdata/gmetad-"+name+"-load_one.info")), "\n"); got.String() != want {
			t.Errorf("got\n%swant\n%s", &got, want)
		}
	}
}

func TestParseArchive(t *testing.T) {
	if got, err := ParseArchive("RRA:MAX:0.5:4:5856"); err != nil || got != (Archive{Max, 0.5, 4, 5856}) || got.String() != "RRA:MAX:0.5:4:5856" {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{
		"AVERAGE:0.5:1:10": "write it as", "RRA:MEAN:0.5:1:10": "not AVERAGE", "RRA:MIN:1:1:10": "below 1",
		"RRA:MIN:NaN:1:10": "below 1", "RRA:MIN:0:0:10": "steps must", "RRA:MIN:0:1:-1": "rows must", "RRA:MIN:0:1:x": "whole numbers",
	} {
		if _, err := ParseArchive(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestRefusedUpdateChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.rrd")
	before := read(t, "testdata/vector-before.rrd")
	must(t, os.WriteFile(path, before, 0o600))
	for _, readings := range [][]string{{"1", "1"}, {"x", "1", "1"}, {"", "1", "1"}, {"1", "1.5", "1"}, {"1", "-1", "1"}, {"1", "1", "1e3"}} {
		if Update(path, 1700000022, readings...) == nil {
			t.Errorf("%q is accepted", readings)
		}
	}
	if err := Update(path, 1700000007, "1", "1", "1"); !errors.Is(err, ErrTooOld) {
		t.Errorf("got %v", err)
	}
	if err := Create(path, Definition{1, []Source{{Name: "x", Heartbeat: 1}}, []Archive{{Steps: 1, Rows: 1}}}, 1); !errors.Is(err, os.ErrExist) {
		t.Errorf("Create over a file: %v", err)
	}
	if !bytes.Equal(read(t, path), before) {
		t.Error("the file changed")
	}
}

func TestDamagedAndForeignFiles(t *testing.T) {
	good := read(t, "testdata/vector-after.rrd")
	changed := func(offset int, text string) []byte {
		b := bytes.Clone(good)
		copy(b[offset:], text)
		return b
	}
	for want, b := range map[string][]byte{
		"no RRD header": nil, "within its header": good[:500], "header describes": good[:len(good)-8],
		"version": changed(4, "0009"), "another kind of machine": changed(12, string(good[16:28])), "32-bit": changed(28, "\x04"),
		"COMPUTE": changed(148, "COMPUTE"), "HWPREDICT": changed(488, "HWPREDICT"), "row pointer": changed(2311, "\x01"),
	} {
		if err := image(b).load(new(File)); !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRewindKeepsEarlierRows(t *testing.T) {
	stored := image(read(t, "testdata/vector-after.rrd"))
	var f File
	must(t, stored.load(&f))
	then := f.LastUpdate()
	query := Query{Start: then - 900, End: then - 61, Resolution: 60}
	var before, after Result
	must(t, f.Fetch(query, &before))
	must(t, f.Update(then+600, "1", "U", "U"))
	must(t, f.Save(stored))
	must(t, f.Rewind(then, stored))
	must(t, stored.load(&f))
	must(t, f.Fetch(query, &after))
	if rowsText(&before) != rowsText(&after) || math.IsNaN(after.Values[0]) || f.LastUpdate() != then {
		t.Errorf("got\n%swant\n%s", rowsText(&after), rowsText(&before))
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(read(f, "testdata/vector-after.rrd"), uint16(15))
	var small File
	must(f, small.Init(Definition{2, []Source{{Name: "x", Type: Counter, Heartbeat: 9}}, []Archive{{Max, 0, 3, 2}}}, 100))
	stored := make(image, small.Size())
	must(f, small.WriteEmpty(stored))
	f.Add([]byte(stored), uint16(7))
	f.Fuzz(func(t *testing.T, b []byte, gap uint16) {
		stored := image(bytes.Clone(b))
		var file File
		if err := stored.load(&file); err != nil {
			if !errors.Is(err, ErrFormat) {
				t.Fatal(err)
			}
			return
		}
		_ = file.Update(file.LastUpdate()+int64(gap), strings.Fields(strings.Repeat("7 ", len(file.Sources)))...)
		query := Query{Start: max(0, file.LastUpdate()-1000), End: file.LastUpdate()}
		var pending, saved Result
		_ = file.Fetch(query, &pending)
		must(t, file.Save(stored))
		must(t, stored.load(&file))
		if _ = file.Fetch(query, &saved); rowsText(&pending) != rowsText(&saved) {
			t.Fatal("saving changed what a fetch returns")
		}
	})
}
