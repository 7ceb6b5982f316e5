package gxml

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/ganglion/ganglion/internal/model"
)

// element is any XML element, as encoding/xml sees it.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []element  `xml:",any"`
}

func (e element) get(name, absent string) string {
	for _, attribute := range e.Attributes {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return absent
}

func decodeStrictly(document []byte) (element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(document))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) {
		return charmap.ISO8859_1.NewDecoder().Reader(input), nil
	}
	var root element
	return root, decoder.Decode(&root)
}

// outline lists a document's clusters, hosts, metrics and sums by way of encoding/xml.
func (e element) outline() []string {
	var own, clusters, grids, rest []string
	switch name := e.get("NAME", ""); e.XMLName.Local {
	case "GRID", "CLUSTER":
		own = []string{fmt.Sprintf("%s %q", e.XMLName.Local, name)}
	case "HOST":
		own = []string{fmt.Sprintf("HOST %q %q %q tn=%s", name, e.get("IP", ""), e.get("LOCATION", model.Unspecified), e.get("TN", ""))}
	case "METRIC":
		own = []string{fmt.Sprintf("METRIC %q %q %q %q tn=%s tmax=%s dmax=%s %s", name, e.get("VAL", ""), e.get("TYPE", ""),
			e.get("UNITS", ""), e.get("TN", ""), e.get("TMAX", ""), e.get("DMAX", ""), e.get("SLOPE", ""))}
	case "METRICS":
		sum, _ := strconv.ParseFloat(e.get("SUM", ""), 64)
		own = []string{fmt.Sprintf("SUM %q %v/%s", name, sum, e.get("NUM", ""))}
	case "EXTRA_ELEMENT":
		own = []string{fmt.Sprintf("EXTRA %q %q", name, e.get("VAL", ""))}
	}
	for _, child := range e.Children {
		switch child.XMLName.Local {
		case "CLUSTER":
			clusters = append(clusters, child.outline()...)
		case "GRID":
			grids = append(grids, child.outline()...)
		default:
			rest = append(rest, child.outline()...)
		}
	}
	return append(append(append(own, rest...), clusters...), grids...)
}

const scanTime = 1_800_000_000

// outline is the same list from the model.
func outline(grid *model.Grid) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	addExtra := func(d *model.Descriptor, spoof string) {
		for _, pair := range d.Extra {
			if pair == (model.Pair{Name: model.SpoofHost}) {
				pair.Value = spoof
			}
			add("EXTRA %q %q", pair.Name, pair.Value)
		}
	}
	addSums := func(summary model.Summary) {
		for _, sum := range summary.Metrics {
			add("SUM %q %v/%d", sum.Name, sum.Sum, sum.Num)
			addExtra(sum.Descriptor, "")
		}
	}
	addSums(grid.Summary)
	for _, cluster := range grid.Clusters {
		add("CLUSTER %q", cluster.Name)
		addSums(cluster.Summary)
		for _, host := range cluster.Hosts {
			add("HOST %q %q %q tn=%d", host.Name, host.IP, host.Location, scanTime-host.Heard)
			for _, m := range host.Metrics {
				add("METRIC %q %q %q %q tn=%d tmax=%d dmax=%d %s", m.Name, m.Value, m.Type, m.Units, scanTime-m.Updated, m.TMax, m.DMax, m.Slope)
				addExtra(m.Descriptor, host.IP+":"+host.Name)
			}
		}
	}
	for _, child := range grid.Grids {
		add("GRID %q", child.Name)
		lines = append(lines, outline(child)...)
	}
	return lines
}

func newScanner() *Scanner { return NewScanner(NewCatalog(Gmetad), Limits{}) }

func inCluster(hosts string) string {
	return `<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond">` + "\n" + `<CLUSTER NAME="c" LOCALTIME="100">` + "\n" +
		hosts + "</CLUSTER>\n</GANGLIA_XML>\n"
}

func hostXML(name string, metrics ...string) string {
	return `<HOST NAME="` + name + `" IP="192.0.2.1" REPORTED="99" TN="1" TMAX="20" DMAX="0">` + "\n" +
		strings.Join(metrics, "") + "</HOST>\n"
}

// metricXML writes a metric as stock gmond does, escaping nothing.
func metricXML(name, value, description string) string {
	return `<METRIC NAME="` + name + `" VAL="` + value + `" TYPE="string" UNITS="" TN="3" TMAX="60" DMAX="0" SLOPE="both">` +
		"\n<EXTRA_DATA>\n" + `<EXTRA_ELEMENT NAME="DESC" VAL="` + description + `"/>` + "\n</EXTRA_DATA>\n</METRIC>\n"
}
