package conf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPrivateClusters(t *testing.T) {
	g := mustGmetad(t, "http_htpasswd users\nhttp_private_cluster \"Pay Roll\" ann, bob\nhttp_private_cluster 'pay roll' cy\nhttp_private_cluster * *\nhttp_private_cluster vault")
	same(t, g.HTTP.PrivateClusters, map[string][]string{"pay roll": {"ann", "bob", "cy"}, "*": {"*"}, "vault": nil})
	if warnings := fmt.Sprint(g.CheckMachine()); !strings.Contains(warnings, `no data_source is labelled "vault"`) {
		t.Errorf("a rule that may protect nothing draws only %s", warnings)
	}
	warns(t, ParseGmetad, "\ndata_source a localhost", map[string]string{"http_private_cluster a ann": "f:1: nobody can log in"})
}

// migrate reads a gmetad.conf whose web_conf_dir lies in a ganglia-web with the given files.
func migrate(t *testing.T, settings string, files ...string) (map[string][]string, string) {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	g, warnings, err := ParseGmetad("f", fmt.Appendf(nil, "data_source a localhost\nweb_conf_dir %q\n%s", filepath.Join(dir, "conf"), settings))
	if err != nil {
		t.Fatal(err)
	}
	return g.HTTP.PrivateClusters, strings.ReplaceAll(fmt.Sprint(warnings), dir+"/", "")
}

func TestGangliaWebsPrivateClustersStayPrivate(t *testing.T) {
	const file = "\ufeff# Name = MD5\r\n\r\n  Pay Roll = 5ebe\r\ncaf\xe9=1\r\n"
	rules, warnings := migrate(t, "", "private_clusters", strings.TrimPrefix(file, "\ufeff"))
	same(t, rules, map[string][]string{"pay roll": nil, "café": nil})
	if !strings.Contains(warnings, `private_clusters:3: warning: the cluster "Pay Roll" is private`) {
		t.Error(warnings)
	}
	rules, warnings = migrate(t, "http_htpasswd users\nhttp_private_cluster 'pay roll' ann", "private_clusters", strings.TrimSuffix(file, "caf\xe9=1\r\n"))
	same(t, []any{rules, warnings}, []any{map[string][]string{"pay roll": {"ann"}}, "[]"})
	rules, _ = migrate(t, "web_access_files off", "private_clusters", file)
	same(t, len(rules), 0)
}

func TestGangliaWebsAccessList(t *testing.T) {
	for code, want := range map[string]string{
		`$acl->addPrivateCluster( 'a b' ); $acl -> ADDPRIVATECLUSTER("c#d");`:         "map[a b:[] c#d:[]]",
		`$url = 'http://x/'; $acl->addPrivateCluster('it\'s (x), y');`:                "map[it's (x), y:[]]",
		"// don't\n$acl->addPrivateCluster(\n/* why */ 'a');":                         "map[a:[]]",
		"# $acl->addPrivateCluster('a');\n/* \n$acl->deny('guest'); */ $x = 'deny';":  "map[]",
		`$acl->deny('bob', 'a', GangliaAcl::VIEW);`:                                   "map[a:[]]",
		`$acl->deny(GangliaAcl::GUEST, GangliaAcl::ALL_RESOURCES, GangliaAcl::EDIT);`: "map[]",
		`$acl->deny(GangliaAcl::GUEST, GangliaAcl::ALL_CLUSTERS);`:                    "map[*:[]]",
		`$acl->removeAllow('guest', 'all_resources', 'view');`:                        "map[*:[]]",
		`foreach ($secret as $c) $acl->addPrivateCluster($c);`:                        "map[*:[]]",
		`$acl->addPrivateCluster("rack$n");`:                                          "map[*:[]]",
		`$acl->addPrivateCluster(trim('a'));`:                                         "map[*:[]]",
		`array_map([$acl, 'addPrivateCluster'], $secret);`:                            "map[*:[]]",
		`require_once(dirname(__FILE__) . '/acl.php'); include "absent.php";`:         "map[included:[]]",
		"\x00": "map[*:[]]",
	} {
		rules, warnings := migrate(t, "", "conf.php", "<?php\n"+code, "acl.php", `<?php include 'conf.php'; $acl->addPrivateCluster('included');`)
		if got := fmt.Sprint(rules); got != want || (len(rules) > 0) != strings.Contains(warnings, "private") {
			t.Errorf("%s: got %s, want %s; %s", code, got, want, warnings)
		}
	}
}

func FuzzStockPrivacy(f *testing.F) {
	f.Add(`<?php $acl->deny('a', "b", 'view'); /* c */ $acl->addPrivateCluster('d');`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") || strings.Contains(strings.ToLower(text), "require") {
			t.Skip("it would read other files")
		}
		var r stockReader
		_ = r.parse("f", text)
		for _, found := range r.found {
			if found.cluster == "" || found.pos.Line > strings.Count(text, "\n")+1 {
				t.Errorf("found %+v", found)
			}
		}
	})
}
