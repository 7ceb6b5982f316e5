package upkeep

import "fmt"

// Size writes bytes for people: "1.5 GiB".
func Size(bytes int64) string {
	value, unit := float64(bytes), "bytes"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value >= 1024 {
			value, unit = value/1024, larger
		}
	}
	if unit == "bytes" {
		return count(int(bytes), "byte")
	}
	return fmt.Sprintf("%.1f %s", value, unit)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
