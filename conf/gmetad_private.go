package conf

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// everyCluster is the name in http_private_cluster for all that have no line of their own.
const everyCluster = "*"

// stockWebDirs are where packages and the manual put ganglia-web and its settings.
var stockWebDirs = []string{
	"/etc/ganglia", "/etc/ganglia-webfrontend", "/etc/ganglia-web",
	"/usr/share/ganglia", "/usr/share/ganglia-webfrontend", "/usr/share/ganglia-web", "/usr/local/www/ganglia",
	"/var/www/ganglia", "/var/www/html/ganglia", "/var/www/html/ganglia2", "/var/www/html/gweb", "/srv/www/htdocs/ganglia",
}

// addPrivateCluster reads the words of an http_private_cluster.
func (h *HTTP) addPrivateCluster(words []string) error {
	name := strings.TrimSpace(words[0])
	if name == "" {
		return errors.New(`the name is empty; give the cluster and then its users`)
	}
	h.makePrivate(name, splitCommas(words[1:]))
	return nil
}

// makePrivate adds to the rule for a cluster, whatever its letter case.
func (h *HTTP) makePrivate(name string, users []string) {
	if h.PrivateClusters == nil {
		h.PrivateClusters = map[string][]string{}
	}
	name = strings.ToLower(latin1ToUTF8(name))
	h.PrivateClusters[name] = append(h.PrivateClusters[name], users...)
}

// finishPrivacy carries over the private clusters of ganglia-web. Its passwords
// and roles mean nothing here, so nobody sees one until gmetad.conf says who may.
func (r *gmetadReader) finishPrivacy() {
	h := &r.settings.HTTP
	if h.Listen == "" {
		return
	}
	if r.table.has("http_private_cluster") && h.Htpasswd == "" && h.ProxyUserHeader == "" && h.TokenFiles == nil {
		r.warn(r.table.at("http_private_cluster"), "nobody can log in, so nobody sees a private cluster; set http_htpasswd or http_proxy_user_header")
	}
	r.noteUnlabelledRules()
	for _, found := range readStockPrivacy(r.stockAccessFiles()) {
		if _, ruled := h.PrivateClusters[strings.ToLower(found.cluster)]; ruled {
			continue
		}
		if found.cluster == everyCluster {
			r.warn(found.pos, `%s, so every cluster is private and nobody sees it; in gmetad.conf write http_private_cluster "CLUSTER" USER ... for each private one, and web_access_files off`, found.why)
			h.makePrivate(everyCluster, nil)
			continue
		}
		// A line for every cluster already says who sees this one.
		if len(h.PrivateClusters[everyCluster]) == 0 {
			r.warn(found.pos, "the cluster %s is private in ganglia-web, so nobody sees it here; to let users see it, write in gmetad.conf: http_private_cluster %[1]s USER ...", quote(found.cluster))
			h.makePrivate(found.cluster, nil)
		}
	}
}

// noteUnlabelledRules names the rules that may protect nothing, as when a name is
// misspelt or has a space and no quotes. A label need not be its cluster's name.
func (r *gmetadReader) noteUnlabelledRules() {
	for _, name := range slices.Sorted(maps.Keys(r.settings.HTTP.PrivateClusters)) {
		labelled := slices.ContainsFunc(r.settings.Sources, func(source DataSource) bool { return strings.EqualFold(latin1ToUTF8(source.Name), name) })
		if !labelled && name != everyCluster {
			r.need(r.table.at("http_private_cluster"), "http_private_cluster", name, func(name string) error {
				return errors.New("no data_source is labelled " + quote(name) + ", so make sure that gmond calls a cluster that; a name with spaces needs quotes")
			})
		}
	}
}

// stockAccessFiles lists the files in which ganglia-web may have been told of private clusters.
func (r *gmetadReader) stockAccessFiles() (paths []string) {
	h := r.settings.HTTP
	if len(h.AccessFiles) == 1 && strings.EqualFold(h.AccessFiles[0], "off") {
		return nil
	} else if h.AccessFiles != nil {
		return h.AccessFiles
	}
	dirs := append([]string{filepath.Dir(r.table.start.File)}, stockWebDirs...)
	for _, dir := range []string{h.ConfDir, h.ReportDir} {
		if dir != "" {
			dirs = append(dirs, dir, filepath.Join(dir, ".."))
		}
	}
	for _, dir := range dirs {
		for _, name := range []string{"private_clusters", "conf.php", "conf_default.php"} {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}
