package row

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var spellings = []string{
	"0", "42.50", "-0.001", "0.0000000000001", "0.00000000000001", "999999999999999999", "9223372036854775807", "18446744073709551615",
	"1.5E-7", "1e300", "4.9e-324", "-0", "-0.0", "+5", "007", ".5", "5.", "0.30000000000000004", "123456789012345.000000", "9007199254740993",
}

func TestAValueKeepsItsSpellingAndItsExactNumber(t *testing.T) {
	for _, text := range spellings {
		value := Parse(text)
		want, _ := strconv.ParseFloat(text, 64)
		if value.String() != text || math.Float64bits(value.Float()) != math.Float64bits(want) {
			t.Errorf("%q became %q and %v", text, value, value.Float())
		}
		n := value.Number()
		exact := fmt.Sprintf("%de%d", n.Digits, n.Form.Exponent())
		switch n.Form {
		case Unsigned:
			exact = fmt.Sprint(uint64(n.Digits))
		case NegativeZero:
			exact = "0"
		}
		got, _ := new(big.Rat).SetString(exact)
		if sent, _ := new(big.Rat).SetString(text); got.Cmp(sent) != 0 {
			t.Errorf("%q is held as %s", text, exact)
		}
	}
}

func TestWhatIsNoNumberIsUnknown(t *testing.T) {
	for _, text := range []string{"", " ", "-", ".", "1..2", "nan", "inf", "1e999", "0x10", "1_000", "12 kB"} {
		if value := Parse(text); value.Known() || !math.IsNaN(value.Float()) {
			t.Errorf("%q became %q", text, value)
		}
	}
	if got := Parse(" 0." + strings.Repeat("3", 300)).Float(); got != 1.0/3 {
		t.Errorf("a long third became %v", got)
	}
}

func TestAnyFloatComesBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	floats := []float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), math.MaxFloat64, math.SmallestNonzeroFloat64, 1 << 63, 0.1}
	for range 20000 {
		floats = append(floats, math.Float64frombits(r.Uint64()>>2), float64(r.IntN(1e6))/1000, -r.Float64())
	}
	for _, f := range floats {
		if got, held := FromFloat(f).Float(), Exact(f).Float(); math.Float64bits(got) != math.Float64bits(f) || math.Float64bits(held) != math.Float64bits(f) {
			t.Fatalf("%v came back as %v and %v", f, got, held)
		}
	}
	if nan := FromFloat(math.NaN()); !nan.Known() || !math.IsNaN(nan.Float()) {
		t.Errorf("NaN became %q", nan)
	}
	if got := Rounded(2.0/3, 3).Float(); got != 0.667 {
		t.Errorf("two thirds to three digits is %v", got)
	}
}

func TestEqualShapesAreOne(t *testing.T) {
	columns := []Column{{"b", Gauge}, {"a", Counter}, {"c", Sum}}
	shape := ShapeOf(columns)
	decoded, err := DecodeShape(shape.Append(nil))
	if ShapeOf(slices.Clone(columns)) != shape || decoded != shape || err != nil || ShapeOf(columns[:2]) == shape {
		t.Error("shapes are not interned")
	}
	if got := []int{shape.Index("a"), shape.Index("b"), shape.Index("c"), shape.Index("bb")}; !slices.Equal(got, []int{1, 0, 2, -1}) {
		t.Errorf("the places are %v", got)
	}
}

func describe(batches ...*Batch) (lines []string) {
	for _, b := range batches {
		for r := range b.Rows() {
			line := fmt.Sprint(b.Cluster, "/", r.Host, "@", b.Time, "/", b.Step)
			for i, s := range r.Samples() {
				line += fmt.Sprintf(" %s=%s,%s,%d,%d", r.Shape.Columns[i].Name, s.Value, s.Change, s.Seconds, s.Hosts)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func exampleBatch() *Batch {
	var b Builder
	b.Begin("c", 1000, 15)
	b.Row("n1", ShapeOf([]Column{{"load", Gauge}, {"bytes", Counter}, {"stopped", Gauge}, {"new", Derive}, {"all", Sum}}))
	b.Set(4, &Sample{Value: Parse("1e3"), Hosts: 7})
	b.Add(Sample{Value: Parse("-0.50")})
	b.Add(Sample{Value: Parse("18446744073709551615"), Change: Parse("300"), Seconds: 20})
	b.SetValue(3, Parse("9"))
	b.End("n2")
	return b.Batches()[0]
}

func TestABatchComesBackFromItsRecord(t *testing.T) {
	batch := exampleBatch()
	decoded, err := DecodeBatch(batch.Append(nil, func(*Shape) uint64 { return 9 }), func(number uint64) *Shape { return batch.Shapes()[number-9] })
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"c/n1@1000/15 load=-0.50,,0,0 bytes=18446744073709551615,300,20,0 stopped=,,0,0 new=9,,0,0 all=1e3,,0,7", "c/n2@1000/15"}
	if got := describe(decoded); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALargePollIsCutBetweenRowsAndAnyColumnIsFound(t *testing.T) {
	columns := make([]Column, 100)
	for i := range columns {
		columns[i] = Column{fmt.Sprint("m", i), Kind(i % 2)}
	}
	var b Builder
	b.Begin("c", 0, 15)
	for host := range 1000 {
		b.Row(fmt.Sprint("n", host), ShapeOf(columns))
		for i := range columns {
			b.Add(Sample{Value: Parse(spellings[(host+i)%len(spellings)]), Change: Plain(int64(i), 0), Seconds: 15})
		}
	}
	batches, host := b.Batches(), 0
	for _, batch := range batches {
		for r := range batch.Rows() {
			cursor := r.Cursor()
			for _, column := range []int{99, 3, 50, 51, 0} {
				if cursor.Seek(column); cursor.Next().String() != spellings[(host+column)%len(spellings)] {
					t.Fatalf("column %d of %s is wrong", column, r.Host)
				}
			}
			host++
		}
	}
	if host != 1000 || len(batches) < 2 || batches[0].Bytes() > 2*batchBytes {
		t.Errorf("%d rows in %d batches", host, len(batches))
	}
}

func FuzzDecodeBatch(f *testing.F) {
	batch := exampleBatch()
	f.Add(batch.Append(nil, func(*Shape) uint64 { return 0 }))
	f.Add(batch.Shapes()[0].Append(nil))
	f.Fuzz(func(t *testing.T, record []byte) {
		if shape, err := DecodeShape(record); err == nil && len(shape.Columns) > 0 && shape.Index(shape.Columns[0].Name) < 0 {
			t.Error("a shape lacks its own column")
		}
		decoded, err := DecodeBatch(record, func(uint64) *Shape { return batch.Shapes()[0] })
		if err != nil {
			return
		}
		again, err := DecodeBatch(decoded.Append(nil, func(*Shape) uint64 { return 0 }), func(uint64) *Shape { return batch.Shapes()[0] })
		if err != nil || !slices.Equal(describe(again), describe(decoded)) {
			t.Errorf("it did not come back: %v", err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if value := Parse(text); value.Known() {
			if want, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || math.Float64bits(value.Float()) != math.Float64bits(want) {
				t.Errorf("%q is %v, and not %v", text, value.Float(), want)
			}
		}
	})
}
