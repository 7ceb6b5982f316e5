package graph

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
)

// Number is a JSON number that is null when unknown.
type Number float64

func (n Number) MarshalJSON() ([]byte, error) { return appendDetailed(nil, float64(n)), nil }

// Numbers is a JSON array of Number.
type Numbers []float64

func (n Numbers) MarshalJSON() ([]byte, error) { return AppendList(nil, n, appendDetailed), nil }

// Known reports whether a value is a finite number.
func Known(value float64) bool { return value-value == 0 }

// appendDetailed keeps six significant digits, and every digit of a large count.
func appendDetailed(out []byte, value float64) []byte {
	if size := math.Abs(value); size >= 1e6 && size < 1e18 {
		return strconv.AppendInt(out, int64(math.Round(value)), 10)
	}
	return AppendRounded(out, value, 6)
}

// AppendRounded appends a JSON number of at most the given significant digits, or
// null. It is several times faster than strconv with a precision.
func AppendRounded(out []byte, value float64, digits int) []byte {
	size := math.Abs(value)
	switch {
	case value == 0:
		return append(out, '0')
	case !Known(value):
		return append(out, "null"...)
	case size < 1e-9 || size > 1e18:
		return strconv.AppendFloat(out, value, 'e', digits-1, 64)
	case value < 0:
		out = append(out, '-')
	}
	// 1233/4096 is log10(2), so this is the power of ten at or just below size.
	power := (int(math.Float64bits(size)>>52) - 1023) * 1233 >> 12
	if size >= math.Pow10(power+1) {
		power++
	}
	decimals := digits - 1 - power
	mantissa := uint64(size*math.Pow10(decimals) + 0.5)
	for ; decimals > 0 && mantissa%10 == 0; decimals-- {
		mantissa /= 10
	}
	if decimals < 0 {
		return strconv.AppendInt(append(strconv.AppendUint(out, mantissa, 10), 'e'), int64(-decimals), 10)
	}
	var text [32]byte
	at := len(text)
	for place := 0; mantissa > 0 || place <= decimals; place++ {
		if place == decimals && place > 0 {
			at--
			text[at] = '.'
		}
		at--
		text[at] = byte('0' + mantissa%10)
		mantissa /= 10
	}
	return append(out, text[at:]...)
}

// AppendList appends a JSON array, each item of which add appends.
func AppendList[T any](out []byte, items []T, add func([]byte, T) []byte) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = add(out, item)
	}
	return append(out, ']')
}

// AppendOpen appends a struct as JSON, left open for one more member of the given
// name. Long arrays are appended by hand, as encoding/json would scan them again.
func AppendOpen(out []byte, head any, member string) []byte {
	text, _ := json.Marshal(head) // callers pass plain structs
	return append(append(out, text[:len(text)-1]...), `,"`+member+`":`...)
}

// Buffer returns room for the graph as text, at so many bytes for each known and
// unknown value. A buffer that had to grow would leave several times its size as garbage.
func (g *Graph) Buffer(knownBytes, unknownBytes int) []byte {
	const rowBytes, seriesBytes = 28, 256 // a timestamp; a label and colours
	size := g.Count*rowBytes + (len(g.Series)+1)*seriesBytes
	for _, series := range g.Series {
		lists := 1
		if series.Peaks != nil {
			lists = 3
		}
		for _, value := range series.Values {
			if Known(value) {
				size += lists * knownBytes
			} else {
				size += lists * unknownBytes
			}
		}
	}
	return make([]byte, 0, size)
}

// AppendJSON appends the graph as the API describes it.
func (g *Graph) AppendJSON(out []byte) []byte {
	out = AppendOpen(out, struct {
		Title    string `json:"title"`
		Subtitle string `json:"subtitle"`
		Query    string `json:"query"`
		Units    string `json:"units"`
		From     int64  `json:"from"`
		To       int64  `json:"to"`
		Axis
		Min     Number `json:"min"`
		Max     Number `json:"max"`
		Warn    Number `json:"warn"`
		Crit    Number `json:"crit"`
		Log     bool   `json:"log"`
		Note    string `json:"note,omitempty"`
		Warning string `json:"warning,omitempty"`
	}{
		g.Title, g.Subtitle, g.Query, g.Units, g.Window.From, g.Window.To, g.Axis,
		Number(g.Min), Number(g.Max), Number(g.Warn), Number(g.Crit), g.Log, g.Note, g.Warning,
	}, "series")
	return append(AppendList(out, g.Series, appendSeries), '}')
}

func appendSeries(out []byte, s Series) []byte {
	out = AppendOpen(out, struct {
		Label     string `json:"label"`
		Style     Style  `json:"style"`
		Color     string `json:"color"`
		ColorDark string `json:"color_dark"`
		Previous  bool   `json:"previous,omitempty"`
		Total     bool   `json:"total,omitempty"`
		Pending   int    `json:"pending,omitempty"`
		Units     string `json:"units,omitempty"`
		Cluster   string `json:"cluster,omitempty"`
		Host      string `json:"host,omitempty"`
		Metric    string `json:"metric,omitempty"`
	}{s.Label, s.Style, s.Color.Light.String(), s.Color.Dark.String(), s.Previous, s.Total, s.Pending, s.Units, s.Source.Cluster, s.Source.Host, s.Source.Metric}, "values")
	if out = AppendList(out, s.Values, appendDetailed); s.Peaks != nil {
		out = AppendList(append(out, `,"low":`...), s.Peaks.Low, appendDetailed)
		out = AppendList(append(out, `,"high":`...), s.Peaks.High, appendDetailed)
	}
	return append(out, '}')
}

// CSV has a row for the end of each interval, under the given headings
// for the series. Unknown values are written as gap.
func (g *Graph) CSV(headings []string, gap string) ([]byte, error) {
	text := bytes.NewBuffer(g.Buffer(21, len(gap)+1))
	table := csv.NewWriter(text)
	row := []string{"Timestamp"}
	for _, heading := range headings {
		// A spreadsheet would run a name that starts like a formula.
		if start := strings.TrimSpace(heading); start != "" && strings.ContainsAny(start[:1], "=+-@") {
			heading = "'" + heading
		}
		row = append(row, heading)
	}
	_ = table.Write(row) // Error reports it
	for i := range g.Count {
		row[0] = time.Unix(g.End(i), 0).In(g.Window.Zone).Format("2006-01-02T15:04:05-07:00")
		for column, series := range g.Series {
			if row[column+1] = gap; Known(series.Values[i]) {
				row[column+1] = strconv.FormatFloat(series.Values[i], 'g', 14, 64)
			}
		}
		_ = table.Write(row)
	}
	table.Flush()
	return text.Bytes(), table.Error()
}
