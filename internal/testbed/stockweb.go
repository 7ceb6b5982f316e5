package testbed

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// php8Repairs make Debian's ganglia-webfrontend run on PHP 8, on which it fails
// as shipped. None touches a formula.
var php8Repairs = []struct{ file, pattern, replacement string }{
	{"lib/common_api.php", `\$line, \$context\)`, `$$line, $$context = null)`},
	{"ganglia.php", `, \$SKIP_GMETAD_CONTEXTS\)`, `, $$SKIP_GMETAD_CONTEXTS ?? [])`},
	{"get_ganglia.php", `, \$SKIP_GMETAD_CONTEXTS\)`, `, $$SKIP_GMETAD_CONTEXTS ?? [])`},
	{"dwoo/Dwoo/Compiler.php", `while \(list\((\$\w+),(\$\w+)\) = each\((\$\w+)\)\)`, `foreach ($3 as $1 => $2)`},
	{"dwoo/plugins/builtin/blocks/if.php", `while \(list\((\$\w+),(\$\w+)\) = each\((\$\w+)\)\)`, `foreach ($3 as $1 => $2)`},
	{"dwoo/Dwoo/Compiler.php", `\(\$funcCompiler, \$params\)`, `($$funcCompiler, array_values($$params))`},
	{"cluster_view.php", `\[LOCALTIME\]`, `["LOCALTIME"]`},
	{"cluster_view.php", `\(\$avg_cpu_num == 0\)`, `((float) $$avg_cpu_num == 0)`},
	{"mobile_helper.php", `\[VAL\]`, `["VAL"]`},
	{"meta_view.php", `\(\$avg_cpu_num == 0\)`, `((float) $$avg_cpu_num == 0)`},
	{"graph.php", `(?m)^if \(\$range == "month"\)`, `if (false)`},
	{"stacked.php", `(?m)^\$command = sanitize\(\$command\);`, ``},
	{"functions.php", `(?m)^( +\$(glegend|exclude_host_from_legend_label)),$`, `$1 = null,`},
	{"api/host.php", `str_split\(`, `explode(`},
	{"conf.php", `(?m)^\?>`, ``},
}

// StockWeb is a private copy of Ganglia's PHP frontend, served on loopback.
type StockWeb struct {
	*Process
	URL string // ends in a slash
}

// StartStockWeb serves the PHP frontend over a gmetad and its RRD tree, with views and
// events in the empty folder conf. It caches host and metric names
// when first asked, so let gmetad poll first. settings are more lines of conf.php.
func StartStockWeb(t testing.TB, gmetad *Gmetad, conf string, settings ...string) *StockWeb {
	t.Helper()
	rrdtool, dir := Peer(t, "rrdtool"), t.TempDir()
	code := filepath.Join(dir, "ganglia")
	_, port, _ := net.SplitHostPort(gmetad.Query)
	for to, from := range map[string]string{code: "usr/share/ganglia-webfrontend", conf: "var/lib/ganglia-web/conf"} {
		if err := os.CopyFS(to, os.DirFS(PeerPath(from))); err != nil {
			Missing(t, "Debian's ganglia-webfrontend is not unpacked; run `make peers`: %v", err)
		}
	}
	for _, repair := range php8Repairs {
		editFile(t, filepath.Join(code, repair.file), func(text []byte) []byte {
			return regexp.MustCompile(repair.pattern).ReplaceAll(text, []byte(repair.replacement))
		})
	}
	editFile(t, filepath.Join(code, "conf.php"), func(text []byte) []byte {
		for key, value := range map[string]any{
			"rrds": gmetad.RRDs, "rrdtool": rrdtool.Path, "ganglia_port": port, "auth_system": "disabled",
			"dwoo_compiled_dir": dir, "dwoo_cache_dir": dir, "conf_dir": conf, "views_dir": conf,
			"cachefile": conf + "/metrics.cache", "nagios_cache_file": conf + "/nagios.cache",
			"overlay_events_file": conf + "/events.json", "overlay_events_color_map_file": conf + "/event_color.json",
		} {
			text = fmt.Appendf(text, "$conf['%s'] = %#v;\n", key, value)
		}
		return append(text, strings.Join(settings, "\n")...)
	})
	address := Loopback(FreePort(t))
	php := Tool(t, "php", "-d", "display_errors=0", "-d", "log_errors=1", "-d", "error_reporting=E_ERROR|E_PARSE|E_COMPILE_ERROR",
		"-d", "session.save_path="+dir, "-S", address, "-t", dir)
	php.Env = rrdtool.Env
	web := &StockWeb{Start(t, php), "http://" + address + "/ganglia/"}
	web.AwaitPort(t, address)
	return web
}

func editFile(t testing.TB, path string, edit func([]byte) []byte) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, edit(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}
