package export

import "testing"

func TestNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"42.50": "42.50", "-1.5E-7": "-1.5E-7", "18446744073709551615": "18446744073709551615", " 7\n": "7", "0x1p4": "16",
		"NaN": "", "inf": "", "": "", "1 2": "",
	} {
		if got, ok := AppendNumber(nil, text); string(got) != want || ok != (want != "") {
			t.Errorf("%q became %q, %t; want %q", text, got, ok, want)
		}
	}
}
