package grid

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// peerPatience is how long a probe waits for another member. It leaves the probe
// time to end within its second.
const peerPatience = 800 * time.Millisecond

// successors picks the members that follow self in a ring, so that in a large
// system each member is asked by as many as it asks. It reorders all.
func successors[ID cmp.Ordered](all []ID, self ID, most int) []ID {
	all = slices.DeleteFunc(all, func(id ID) bool { return id == self })
	slices.Sort(all)
	at, _ := slices.BinarySearch(all, self)
	return slices.Concat(all[at:], all[:at])[:min(len(all), most)]
}

// splitList splits a setting at commas and spaces.
func splitList(setting string) []string { return strings.Fields(strings.ReplaceAll(setting, ",", " ")) }
