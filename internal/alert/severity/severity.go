// Package severity ranks alerts, whose rules may call their severity anything.
package severity

import "strings"

// Level is how much an alert matters.
type Level int

// The levels, in order.
const (
	Info Level = iota
	Warning
	Critical
)

// Of reads a severity label.
func Of(label string) Level {
	switch strings.ToLower(label) {
	case "critical", "page", "error", "fatal", "emergency":
		return Critical
	case "info", "none":
		return Info
	}
	return Warning
}

func (l Level) String() string { return [...]string{"info", "warning", "critical"}[l] }
