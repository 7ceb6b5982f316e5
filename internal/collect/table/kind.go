package table

import (
	"math"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/model"
)

// Kind is what similar metrics have in common.
type Kind struct {
	Group, Type, Units, Format string
	TMax                       uint32
	// Constant metrics have slope zero. The frontend lists them and draws no graph.
	Constant bool
}

// Metric describes one metric of this kind. Without a title, its name is used.
func (k Kind) Metric(name, title, description string) collect.Metric {
	slope := model.SlopeBoth
	if k.Constant {
		slope = model.SlopeZero
	}
	return collect.Metric{
		Name: name, Title: title, Description: description,
		Type: k.Type, Units: k.Units, Format: k.Format, Slope: slope, TMax: k.TMax,
		Extra: []model.Pair{{Name: "GROUP", Value: k.Group}},
	}
}

// In returns the kind with other units.
func (k Kind) In(units string) Kind {
	k.Units = units
	return k
}

// Every returns the kind with another TMAX.
func (k Kind) Every(tmax uint32) Kind {
	k.TMax = tmax
	return k
}

// Flag is the reading of a metric that is 1 or 0.
func Flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// Increase returns how far a counter has advanced. That is unknown if it ran
// backwards, as after a reset.
func Increase(before, now uint64) float64 {
	if now < before {
		return math.NaN()
	}
	return float64(now - before)
}
