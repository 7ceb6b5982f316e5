package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func writeFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// savedAs returns a file as various editors would save it.
func savedAs(text string) map[string]string {
	crlf := strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return map[string]string{"CRLF": crlf, "BOM": "\ufeff" + text, "both": "\ufeff" + crlf, "UTF-16": string(wide)}
}

func TestIncludesAreReadInNameOrder(t *testing.T) {
	writeFiles(t, map[string]string{
		"main":           `include ("d/*.conf") include ('none/*.conf') INCLUDE(plain) cluster { owner = main }`,
		"d/2.conf":       "cluster { name = two owner = two }",
		"d/1.conf":       "cluster { name = one url = one }",
		"d/.hidden.conf": "nonsense",
		"d/dir.conf/x":   "nonsense",
		"plain":          "host { location = plain }",
		"gmetad":         "include s/*\ngridname main",
		"s/a":            "data_source a h\ngridname a",
	})
	g, _, err := LoadGmond("main")
	if err != nil {
		t.Fatal(err)
	}
	same(t, []string{g.Cluster.Name, g.Cluster.URL, g.Cluster.Owner, g.Location}, []string{"two", "one", "main", "plain"})
	m, _, err := LoadGmetad("gmetad")
	if err != nil {
		t.Fatal(err)
	}
	same(t, []string{m.Sources[0].Name, m.GridName}, []string{"a", "main"})
}

func TestIncludeErrors(t *testing.T) {
	files := map[string]string{"a": "include(b)", "b": "\ninclude(./a)", "bad": "\n\nnonsense", "d/x": "", "w/0": ""}
	for i := range 20 { // each level doubles the work
		files["w/"+strings.Repeat("0", i+2)] = strings.Repeat("include(w/"+strings.Repeat("0", i+1)+")", 2)
	}
	files["huge"] = strings.Repeat(" ", maxBytes)
	writeFiles(t, files)
	refuses(t, ParseGmond, map[string]string{
		"include(a)":         "b:2: ./a ends up including itself",
		"include(bad)":       "bad:3: unknown key",
		"\ninclude(absent)":  "f:2: cannot include absent: no such file",
		"include(d)":         "f:1: cannot include d: it is a directory",
		"include(/dev/zero)": "f:1: cannot include /dev/zero: it is not a regular file",
		"include(huge)":      "huge:1: the configuration is over the limit",
	})
	if _, _, err := LoadGmond("w/" + strings.Repeat("0", 21)); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("a million includes: %v", err)
	}

	if _, _, err := LoadGmond("absent"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "with -c") {
		t.Errorf("an absent file: %v", err)
	}
	// This must not make gmond fall back to its built-in file.
	if _, _, err := ParseGmond("f", []byte("include(absent)")); errors.Is(err, fs.ErrNotExist) {
		t.Error("an absent include looks like an absent main file")
	}
}

func TestVariablesCannotSwellAFile(t *testing.T) {
	t.Setenv("BIG", strings.Repeat("x", 100_000))
	references := strings.Repeat("${BIG}", 100_000)
	refuses(t, ParseGmond, map[string]string{"cluster { name = \"" + references + "\" }": "f:1: the configuration is over the limit"})
	refuses(t, ParseGmetad, map[string]string{"gridname " + references: "f:1: the configuration is over the limit"})
}

func TestEditorsDoNotChangeTheMeaning(t *testing.T) {
	const gmond = "# é\ncluster { name = \"tem\\\npérature\" }\nglobals { user = ganglia\n}\n"
	for _, text := range savedAs(gmond) {
		same(t, mustGmond(t, text), mustGmond(t, gmond))
	}
	const gmetad = "data_source température a \\\n b\nscalable off\n"
	want, _, _ := ParseGmetad("f", []byte(gmetad))
	for _, text := range savedAs(gmetad) {
		got, _, _ := ParseGmetad("f", []byte(text))
		same(t, got, want)
	}
}

func TestCheckMachine(t *testing.T) {
	lines := func(warnings []Warning) (out []string) {
		for _, warning := range warnings {
			out = append(out, warning.String())
		}
		return out
	}
	same(t, lines(mustGmond(t, `globals { user = no-such-user host_root = /no/such }
		udp_send_channel { port = 1 mcast_join = 239.2.11.71 mcast_if = nosuch0 }
		udp_send_channel { port = 1 host = a.invalid } udp_send_channel { port = 2 host = localhost }`).CheckMachine()), []string{
		`f:2: warning: mcast_if: this machine has no network interface "nosuch0"`,
		`f:1: warning: user: this machine has no user "no-such-user"; create it or name another`,
		`f:1: warning: host_root: /no/such does not exist on this machine`,
		`f:3: warning: not in the hosts file, so make sure that DNS knows: "a.invalid"`,
	})
	same(t, lines(mustGmetad(t, "setuid off\nsetuid_username no-such-user\nrrd_rootdir /no/such\ndata_source a a.invalid b.invalid a.invalid:1 ::1").CheckMachine()), []string{
		`f:3: warning: rrd_rootdir: /no/such does not exist on this machine`,
		`f:4: warning: not in the hosts file, so make sure that DNS knows: "a.invalid", "b.invalid"`,
	})
}

// fuzzGrammar checks that any text is read or refused at one of its lines, and
// the same way with other line endings.
func fuzzGrammar[T any](f *testing.F, parse func(string, []byte) (T, []Warning, error), seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") || strings.ContainsAny(text, "\r\x00") || strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
			t.Skip()
		}
		got, _, err := parse("f", []byte(text))
		other, _, otherErr := parse("f", []byte(strings.ReplaceAll(text, "\n", "\r\n")))
		if lf, crlf := fmt.Sprint(got, err), fmt.Sprint(other, otherErr); lf != crlf {
			t.Errorf("with LF: %s\nwith CRLF: %s", lf, crlf)
		}
		if err == nil {
			return
		}
		if e, ok := errors.AsType[*Error](err); !ok || e.Pos.Line < 1 || e.Pos.Line > 1+strings.Count(text, "\n") {
			t.Errorf("%v is not at a line of the file", err)
		}
	})
}

func FuzzGmond(f *testing.F) {
	fuzzGrammar(f, ParseGmond, `globals { mute = yes host_dmax = 0x10 } udp_send_channel { mcast_join = 239.2.11.71 port = 1 }`,
		`cluster { name = "a\x41\101${X:-y}" owner = 'b\'' } /* c */ // d`,
		`udp_recv_channel { port = 1 acl { default = deny access { ip = ::ffff:1.2.3.4 mask = 120 action = allow } } }`,
		`modules { module { name = m param p { value = v } } } collection_group { metric { name_match = "(a+)" } }`)
}

func FuzzGmetad(f *testing.F) {
	fuzzGrammar(f, ParseGmetad, "data_source a b # c\nsetuid off\nremote_write_url http://a/b\nhttp_prefix /g",
		"data_source 'a b' 10 h:1 [::1]:2 \\\n x\nRRAs \"RRA:MAX:0.5:1m:1d\"\ntrusted_hosts 10.0.0.0/8 ${X:-y}\numask 022\nhttp_listen :80")
}
