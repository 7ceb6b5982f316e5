package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/model"
)

const fileVersion = 1

// file holds each descriptor and each list once, and refers to them by index.
type file struct {
	Version int          `json:"version"`
	Metrics []fileMetric `json:"metrics"`
	Lists   [][]int      `json:"lists"`
	// Clusters gives each host's list.
	Clusters map[string]map[string]fileHost `json:"clusters"`
}

type fileMetric struct {
	Name  string      `json:"name"`
	Type  string      `json:"type,omitempty"` // left out if only the name is known
	Units string      `json:"units,omitempty"`
	Slope string      `json:"slope,omitempty"`
	Extra [][2]string `json:"extra,omitempty"`
}

type fileHost struct {
	List  int   `json:"list"`
	Heard int64 `json:"heard,omitempty"`
}

func (inv *Inventory) load() {
	var saved file
	content, err := os.ReadFile(inv.options.Path)
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	if saved.Version > fileVersion {
		inv.raise(&inv.stuck, fmt.Sprintf("A later release wrote %s, so metrics that are no longer sent have no units; run that release, or remove the file.", inv.options.Path))
		inv.options.Path = ""
		return
	}
	if err == nil {
		err = saved.check()
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			inv.options.Log.Warn("the units of metrics that are no longer sent are lost; their history is not", "file", inv.options.Path, "error", err)
		}
		return
	}
	descriptors := make([]*model.Descriptor, len(saved.Metrics))
	for i, metric := range saved.Metrics {
		if metric.Type == "" {
			descriptors[i] = inv.lists.named(metric.Name)
			continue
		}
		descriptors[i] = &model.Descriptor{Name: metric.Name, Type: metric.Type, Units: metric.Units, Slope: model.ParseSlope(metric.Slope)}
		for _, pair := range metric.Extra {
			descriptors[i].Extra = append(descriptors[i].Extra, model.Pair{Name: pair[0], Value: pair[1]})
		}
	}
	var known []*model.Descriptor
	for name, hosts := range saved.Clusters {
		for hostName, savedHost := range hosts {
			known = known[:0]
			for _, i := range saved.Lists[savedHost.List] {
				known = append(known, descriptors[i])
			}
			c, h := inv.cluster(name), &host{name: hostName, heard: savedHost.Heard}
			if key := inv.hostKey(hostName); c.hosts[key] == nil {
				c.hosts[key] = h
				inv.assign(c, h, known, known)
			}
		}
	}
	inv.unsaved = false
}

func (f *file) check() error {
	for _, list := range f.Lists {
		if slices.ContainsFunc(list, func(i int) bool { return i < 0 || i >= len(f.Metrics) }) {
			return errors.New("a list names a metric that is not there")
		}
	}
	for _, hosts := range f.Clusters {
		for name, h := range hosts {
			if h.List < 0 || h.List >= len(f.Lists) {
				return fmt.Errorf("the list of %q is not there", name)
			}
		}
	}
	return nil
}

func (inv *Inventory) save() {
	if !inv.unsaved || inv.options.Path == "" {
		return
	}
	content, err := json.Marshal(inv.encode())
	if err == nil {
		err = disk.Replace(inv.options.Path, content)
	}
	if err != nil {
		inv.raise(&inv.stuck, fmt.Sprintf("The units of metrics cannot be saved (%v), so history that is no longer sent will lack them after a restart; check state_dir.", err))
		return
	}
	inv.unsaved = false
	inv.stuck.Store(nil)
}

func (inv *Inventory) encode() file {
	saved := file{Version: fileVersion, Clusters: map[string]map[string]fileHost{}}
	metrics, lists := map[*model.Descriptor]int{}, map[*list]int{}
	indexOf := func(l *list) int {
		if _, listed := lists[l]; listed {
			return lists[l]
		}
		indexes := make([]int, len(l.all()))
		for i, descriptor := range l.all() {
			if _, listed := metrics[descriptor]; !listed {
				metrics[descriptor], saved.Metrics = len(saved.Metrics), append(saved.Metrics, fileMetricOf(descriptor))
			}
			indexes[i] = metrics[descriptor]
		}
		lists[l], saved.Lists = len(saved.Lists), append(saved.Lists, indexes)
		return lists[l]
	}
	for name, c := range inv.clusters {
		saved.Clusters[name] = make(map[string]fileHost, len(c.hosts))
		for _, h := range c.hosts {
			saved.Clusters[name][h.name] = fileHost{indexOf(h.known), h.heard}
		}
	}
	return saved
}

func fileMetricOf(d *model.Descriptor) fileMetric {
	if d.Provisional {
		return fileMetric{Name: d.Name}
	}
	metric := fileMetric{Name: d.Name, Type: d.Type, Units: d.Units, Slope: d.Slope.String()}
	for _, pair := range d.Extra {
		if pair.Name == "GROUP" || pair.Name == "TITLE" || pair.Name == "DESC" {
			metric.Extra = append(metric.Extra, [2]string{pair.Name, pair.Value})
		}
	}
	return metric
}
