package export

import "testing"

func TestNames(t *testing.T) {
	for metric, want := range map[string]string{
		"load_one": "ganglia_load_one", "9a": "ganglia_9a", "a.b:c": "ganglia_a_b_c", "température": "ganglia_temp_rature",
	} {
		if got, exact := AppendName(nil, metric); string(got) != want || exact != (want == Prefix+metric) {
			t.Errorf("%s became %s, exact %t", metric, got, exact)
		}
	}
}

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
