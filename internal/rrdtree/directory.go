package rrdtree

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ganglion/ganglion/rrdstore"
)

// directory is where one host's files are, or one cluster's sums. Finding and
// listing it once spares each of its series that work.
type directory struct {
	*rrdstore.Dir
	hostKey
	tree     *Tree
	elements []string
	plain    bool // its path spells the cluster and host

	count  int             // the files that it has, or has been promised
	listed map[string]bool // their elements; dropped once they may be out of date
}

func (t *Tree) directory(key hostKey) *directory {
	sample := key.named("m")
	d := &directory{hostKey: key, tree: t, elements: t.dirElements(sample), listed: map[string]bool{}}
	d.Dir = t.Store.Dir(d.elements...)
	d.plain = seriesAt(d.Path(sample.Metric)) == sample
	// What cannot be listed is the store's trouble, once it tries to write there.
	entries, _ := os.ReadDir(filepath.Join(t.Store.Root(), filepath.Join(d.elements...)))
	for _, entry := range entries {
		if element, isRRD := strings.CutSuffix(entry.Name(), extension); isRRD {
			d.listed[element] = true
		}
	}
	d.count = len(d.listed)
	return d
}

// nameOf returns the name that a metric's file has, or would get.
func (d *directory) nameOf(metric string) string {
	return d.tree.spelling(d.elements, metric, extension)
}

func (d *directory) has(metric string) bool {
	if d.listed == nil {
		return d.tree.exists(d.Path(d.nameOf(metric)))
	}
	return d.listed[rrdstore.Escape(d.nameOf(metric))]
}
