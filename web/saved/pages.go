package saved

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/privacy"
)

// Pages says which reports each page shows.
type Pages struct {
	files jsonfile.Folder[jsonfile.Object]
}

// NewPages reads default.json, default_host.json, cluster_NAME.json and host_NAME.json in dir.
func NewPages(dir string) *Pages {
	return &Pages{jsonfile.Folder[jsonfile.Object]{Dir: dir, Parse: func(value any) (jsonfile.Object, error) {
		if object := jsonfile.AsObject(value); object != nil {
			return object, nil
		}
		return nil, errors.New(`it must be an object with "included_reports" or "excluded_reports"`)
	}}}
}

// Reports returns the reports of a host's page, a cluster's, or with neither the grid's.
// The files are merged, and exclusion wins.
func (p *Pages) Reports(cluster, host string) []string {
	files := []string{"default.json"}
	if cluster != "" {
		files = append(files, "cluster_"+strings.ReplaceAll(cluster, " ", "_")+".json")
	}
	if host != "" {
		files = append(files, "default_host.json", "host_"+host+".json")
	}
	var included, excluded []string
	for i, file := range files {
		choice, err := p.files.Read(file)
		if i == 0 && (err != nil || choice["included_reports"] == nil) {
			included = []string{"load_report", "cpu_report", "mem_report", "network_report"}
		}
		included, excluded = append(included, choice.Texts("included_reports")...), append(excluded, choice.Texts("excluded_reports")...)
	}
	reports := []string{}
	for _, name := range included {
		if !slices.Contains(excluded, name) && !slices.Contains(reports, name) {
			reports = append(reports, name)
		}
	}
	return reports
}

// Broken lists the files that Reports has to ignore.
func (p *Pages) Broken(ctx context.Context) (broken []jsonfile.Broken) {
	if privacy.From(ctx).Restricted() {
		return nil // The files are named after clusters and hosts.
	}
	for _, prefix := range []string{"default", "cluster_", "host_"} {
		files, _ := jsonfile.Names(p.files.Dir, prefix, ".json") // the views report an unreadable folder
		for _, file := range files {
			_, err := p.files.Read(file)
			broken = append(broken, jsonfile.Fault(file, err)...)
		}
	}
	return broken
}
