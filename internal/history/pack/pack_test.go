package pack

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ganglion/ganglion/internal/segment"
)

// runs make the next number from the last, in the ways that metrics move. bits is the entropy of a number.
var runs = []struct {
	name string
	bits float64
	next func(r *rand.Rand, i int, last int64) int64
}{
	{"constant", 0, func(*rand.Rand, int, int64) int64 { return 42 }},
	{"times", 0, func(_ *rand.Rand, _ int, last int64) int64 { return last + 15000 }},
	{"noise", 8, func(r *rand.Rand, _ int, _ int64) int64 { return 1e9 + r.Int64N(256) }},
	{"walk", 6, func(r *rand.Rand, _ int, last int64) int64 { return last + r.Int64N(64) - 32 }},
	{"pages", 6, func(r *rand.Rand, _ int, last int64) int64 { return last + 4096*(r.Int64N(64)-32) }},
	{"counter", 10, func(r *rand.Rand, _ int, last int64) int64 { return last + 1e7 + r.Int64N(1024) }},
	{"accelerating", 0, func(_ *rand.Rand, i int, last int64) int64 { return last + int64(i/100)*1e6 }},
	{"sent every sixth poll", 2, func(r *rand.Rand, i int, last int64) int64 { return last + (r.Int64N(4096)-2048)*int64(i%6/5) }},
	{"spikes", 4.3, func(r *rand.Rand, _ int, _ int64) int64 { return r.Int64N(16) + r.Int64N(100)/99*r.Int64N(1e7) }},
	{"ratios", 6, func(r *rand.Rand, _ int, _ int64) int64 { return 1e16 / (40 + r.Int64N(64)) }},
	{"anything", 64, func(r *rand.Rand, _ int, _ int64) int64 { return int64(r.Uint64()) }},
	{"any size", 37, func(r *rand.Rand, _ int, _ int64) int64 { return int64(r.Uint64()) >> r.IntN(64) }},
	{"extremes", 64, func(r *rand.Rand, _ int, _ int64) int64 { return []int64{math.MinInt64, 0, math.MaxInt64}[r.IntN(3)] }},
	{"two extremes", 64, func(r *rand.Rand, _ int, _ int64) int64 { return math.MinInt64 * r.Int64N(2) }},
}

func generate(next func(*rand.Rand, int, int64) int64, length int) []int64 {
	r, numbers := rand.New(rand.NewPCG(1, uint64(length))), make([]int64, length)
	var last int64
	for i := range numbers {
		last = next(r, i, last)
		numbers[i] = last
	}
	return numbers
}

func roundTrip(t *testing.T, c *Coder, numbers []int64) (size int) {
	t.Helper()
	packed := c.Append([]byte("x"), numbers)
	in, got := segment.Fields{Rest: append(packed[1:], "rest"...)}, make([]int64, len(numbers))
	c.Read(&in, got)
	if in.Failed || string(in.Rest) != "rest" || !slices.Equal(got, numbers) {
		t.Fatalf("%d numbers did not come back: failed %v, %d bytes left", len(numbers), in.Failed, len(in.Rest))
	}
	return len(packed) - 1
}

func TestNumbersComeBackInLittleMoreThanTheirEntropy(t *testing.T) {
	var c Coder
	for _, run := range runs {
		t.Run(run.name, func(t *testing.T) {
			for _, length := range []int{1, 2, 3, 4, 9, 45, 96, 97, 200, 300_000} {
				roundTrip(t, &c, generate(run.next, length))
			}
			const day = 5760
			if bits := 8 * float64(roundTrip(t, &c, generate(run.next, day))) / day; bits > 1.05*run.bits+0.7 {
				t.Errorf("%.2f bits a number, for an entropy of %v", bits, run.bits)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, run := range runs {
		f.Add(new(Coder).Append(nil, generate(run.next, 200)), uint8(199))
	}
	f.Fuzz(func(t *testing.T, packed []byte, length uint8) {
		var c Coder
		in, numbers := segment.Fields{Rest: packed}, make([]int64, 1+int(length))
		if c.Read(&in, numbers); !in.Failed {
			roundTrip(t, &c, numbers)
		}
	})
}

func BenchmarkCoder(b *testing.B) {
	for _, length := range []int{45, 540, 5760} {
		var c Coder
		numbers := generate(runs[8].next, length)
		packed := c.Append(nil, numbers)
		b.Run("append", func(b *testing.B) {
			for b.Loop() {
				packed = c.Append(packed[:0], numbers)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*length), "ns/number")
		})
		b.Run("read", func(b *testing.B) {
			for b.Loop() {
				c.Read(&segment.Fields{Rest: packed}, numbers)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*length), "ns/number")
		})
	}
}
