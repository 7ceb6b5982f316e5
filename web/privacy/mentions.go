package privacy

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/web/param"
)

// names are those of clusters and their hosts, folded.
type names struct {
	hidden  map[string]bool // leaves out a name that is visible too, as that of a host that has moved
	visible map[string]bool
	// member finds a hidden cluster in "cluster/host", which is how a verdict names a member in another cluster.
	member *regexp.Regexp
}

func (v *Viewer) listNames() names {
	n := names{hidden: map[string]bool{}, visible: map[string]bool{}}
	var quoted []string
	for _, cluster := range slices.Concat(v.whole.KnownClusters(), v.named) {
		set := n.visible
		if v.Hides(cluster) {
			set, quoted = n.hidden, append(quoted, regexp.QuoteMeta(strings.ToValidUTF8(cluster, "")))
		}
		set[fold(cluster)] = true
		for host := range v.whole.KnownHosts(cluster) {
			set[fold(host.Name)] = true
		}
	}
	for name := range n.hidden {
		if n.visible[name] {
			delete(n.hidden, name)
		}
	}
	if quoted != nil {
		n.member = regexp.MustCompile(`(?i)(^|[^\pL\pN_.-])(` + strings.Join(quoted, "|") + `)/`)
	}
	return n
}

// HidesHost reports whether only hidden clusters have a host of this name.
func (v *Viewer) HidesHost(host string) bool {
	return v.restricted && host != "" && v.privateNames().hidden[fold(host)]
}

// HidesPattern reports whether a pattern for hosts gives a hidden cluster away:
// it lists or spells out a hidden name that it matches, or it matches nothing but those.
func (v *Viewer) HidesPattern(text string) bool {
	if !v.restricted || text == "" {
		return false
	}
	pattern, err := param.CompileHosts(text)
	pattern = pattern.Among(v.whole)
	spelt, matches := fold(strings.ReplaceAll(text, `\`, "")), false
	for name := range v.privateNames().hidden {
		if pattern.Match(name) { // as any name does if the pattern is faulty
			if pattern.ReadAs() == "list" || strings.Contains(spelt, name) {
				return true
			}
			matches = err == nil
		}
	}
	if !matches {
		return false
	}
	for name := range v.privateNames().visible {
		if pattern.Match(name) {
			return false
		}
	}
	return true
}

// Prune returns a list, or a struct of lists, without the entries that mention a
// hidden cluster. An entry does so in any field called Cluster, or by "cluster/"
// in any text. So a grid system with one member in a hidden cluster is hidden.
func Prune[T any](v *Viewer, answer T) T {
	if v.restricted {
		v.prune(reflect.ValueOf(&answer).Elem())
	}
	return answer
}

func (v *Viewer) prune(value reflect.Value) {
	switch {
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			v.prune(field)
		}
	case value.Kind() == reflect.Slice && value.CanSet() && value.Len() > 0:
		kept := reflect.MakeSlice(value.Type(), 0, value.Len())
		for _, entry := range value.Seq2() {
			if !v.mentioned(entry) {
				kept = reflect.Append(kept, entry)
			}
		}
		value.Set(kept)
	}
}

func (v *Viewer) mentioned(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.String:
		text := value.String()
		return strings.Contains(text, "/") && v.privateNames().member != nil && v.privateNames().member.MatchString(text)
	case reflect.Pointer, reflect.Interface:
		return v.mentioned(value.Elem())
	case reflect.Struct:
		for i := range value.NumField() {
			field := value.Field(i)
			if field.Kind() == reflect.String && value.Type().Field(i).Name == "Cluster" && v.Hides(field.String()) || v.mentioned(field) {
				return true
			}
		}
	case reflect.Slice, reflect.Map:
		for key, entry := range value.Seq2() {
			if v.mentioned(key) || v.mentioned(entry) {
				return true
			}
		}
	default:
	}
	return false
}
