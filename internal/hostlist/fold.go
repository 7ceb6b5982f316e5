package hostlist

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// numbered is a name cut around the number that may go into a range.
type numbered struct {
	prefix, digits, suffix string
	number                 uint64
}

// Fold writes names as one sorted list, as `scontrol show hostlistsorted` does. It also
// folds names that go on after their number: n[1-3].example.org.
func Fold(names []string) string {
	hosts := make([]numbered, len(names))
	for i, name := range names {
		hosts[i] = cutNumber(name)
	}
	slices.SortFunc(hosts, func(a, b numbered) int {
		return cmp.Or(strings.Compare(a.prefix, b.prefix), strings.Compare(a.suffix, b.suffix),
			cmp.Compare(len(a.digits), len(b.digits)), cmp.Compare(a.number, b.number))
	})
	var items []string
	for hosts = slices.Compact(hosts); len(hosts) > 0; {
		first, alike := hosts[0], 1
		for first.digits != "" && alike < len(hosts) && hosts[alike].prefix == first.prefix && hosts[alike].suffix == first.suffix {
			alike++
		}
		numbers := first.digits
		if alike > 1 {
			numbers = "[" + foldNumbers(hosts[:alike]) + "]"
		}
		items, hosts = append(items, first.prefix+numbers+first.suffix), hosts[alike:]
	}
	return strings.Join(items, ",")
}

// cutNumber takes the last number before the domain, or the last of an address.
func cutNumber(name string) numbered {
	end := len(name)
	if dot := strings.IndexByte(name, '.'); dot >= 0 && !isAddress(name) {
		end = dot
	}
	for end > 0 && !isDigit(name[end-1]) {
		end--
	}
	start := end
	for start > 0 && isDigit(name[start-1]) {
		start--
	}
	number, err := strconv.ParseUint(name[start:end], 10, 64)
	if err != nil || end-start > maxDigits {
		return numbered{prefix: name}
	}
	return numbered{name[:start], name[start:end], name[end:], number}
}

func foldNumbers(hosts []numbered) string {
	var ranges []string
	for len(hosts) > 0 {
		text, run := hosts[0].digits, 1
		padding := span{width: len(text)}
		for run < len(hosts) && hosts[run].number == hosts[run-1].number+1 && padding.writes(hosts[run].digits) {
			run++
		}
		if run > 1 {
			text += "-" + hosts[run-1].digits
		}
		ranges, hosts = append(ranges, text), hosts[run:]
	}
	return strings.Join(ranges, ",")
}
