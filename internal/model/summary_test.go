package model

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestSumText(t *testing.T) {
	for _, c := range []struct {
		values []string
		want   string
		num    int
	}{
		{[]string{"1", "0.25"}, "1.25", 2},
		{[]string{"42.50"}, "42.50", 1},
		{[]string{"0.1", "0.2"}, "0.3", 2},
		{[]string{"1.5E-7", "1.5e-7"}, "3e-07", 2},
		{[]string{"2", "NaN", "inf", "", "word", " -3"}, "-1", 2},
		{[]string{"4000000000", "4000000000"}, "8000000000", 2},
		{[]string{"1e308", "1e308"}, "1e+308", 1},
	} {
		var sum Sum
		for _, value := range c.values {
			sum.Add(value)
		}
		if sum.Text() != c.want || sum.Num != c.num {
			t.Errorf("%q: got %s over %d, want %s over %d", c.values, sum.Text(), sum.Num, c.want, c.num)
		}
	}
}

func TestParseNumberAgreesWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{0,12}\.?[0-9]{0,12}`).Draw(t, "text")
		want, err := strconv.ParseFloat(text, 64)
		if got, ok := ParseNumber(text); ok != (err == nil) || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("got %v, %v; want %v, %v", got, ok, want, err)
		}
	})
}
