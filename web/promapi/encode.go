package promapi

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/graph"
)

// sizeOf is enough bytes for nearly any value's JSON.
func sizeOf(value parser.Value) int {
	const answerBytes, seriesBytes, pointBytes = 1024, 32, 38
	size := answerBytes
	switch value := value.(type) {
	case promql.Vector:
		for _, sample := range value {
			size += 2*int(sample.Metric.ByteSize()) + seriesBytes + pointBytes
		}
	case promql.Matrix:
		for _, series := range value {
			size += 2*int(series.Metric.ByteSize()) + seriesBytes + len(series.Floats)*pointBytes
		}
	}
	return size
}

// marshal is for values that cannot fail.
func marshal(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

// appendAnswer writes the result by hand, as encoding/json would take longer over it than the query did.
func appendAnswer(out []byte, answer query.Answer) []byte {
	out = graph.AppendOpen(out, envelope{Status: "success", Warnings: answer.Warnings, Infos: answer.Infos}, "data")
	out = append(out, `{"resultType":"`+string(answer.Value.Type())+`","result":`...)
	switch value := answer.Value.(type) {
	case promql.Vector:
		out = graph.AppendList(out, value, func(out []byte, sample promql.Sample) []byte {
			out = append(appendLabels(append(out, `{"metric":`...), sample.Metric), `,"value":`...)
			return append(appendPoint(out, promql.FPoint{T: sample.T, F: sample.F}), '}')
		})
	case promql.Matrix:
		out = graph.AppendList(out, value, func(out []byte, series promql.Series) []byte {
			out = append(appendLabels(append(out, `{"metric":`...), series.Metric), `,"values":`...)
			return append(graph.AppendList(out, series.Floats, appendPoint), '}')
		})
	default:
		out = append(out, marshal(value)...)
	}
	return append(out, '}', '}')
}

func appendLabels(out []byte, set labels.Labels) []byte {
	out = append(out, '{')
	first := len(out)
	set.Range(func(label labels.Label) {
		if len(out) > first {
			out = append(out, ',')
		}
		out = appendText(append(appendText(out, label.Name), ':'), label.Value)
	})
	return append(out, '}')
}

func appendText(out []byte, text string) []byte {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return append(out, marshal(text)...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

func appendPoint(out []byte, point promql.FPoint) []byte {
	if out = append(out, '['); point.T%1000 == 0 {
		out = strconv.AppendInt(out, point.T/1000, 10)
	} else {
		out = strconv.AppendFloat(out, float64(point.T)/1000, 'f', 3, 64)
	}
	notation := byte('f')
	if size := math.Abs(point.F); size != 0 && (size < 1e-6 || size >= 1e21) {
		notation = 'e'
	}
	return append(strconv.AppendFloat(append(out, ',', '"'), point.F, notation, -1, 64), '"', ']')
}
