package host

import "math"

// combine folds the changes of the counted devices between two readings. The result
// is whole or unknown: a device that was reset, came or went did work that was not seen.
func combine[R any](before, now map[string]R, counted func(R) bool, change func(before, now R) float64, fold func(a, b float64) float64) (result float64) {
	for name, device := range before {
		if _, present := now[name]; !present && counted(device) {
			return math.NaN()
		}
	}
	for name, device := range now {
		earlier, present := before[name]
		switch {
		case !present && counted(device), present && counted(earlier) && math.IsNaN(change(earlier, device)):
			return math.NaN()
		case counted(device):
			result = fold(result, change(earlier, device))
		}
	}
	return result
}

func add(a, b float64) float64 { return a + b }
