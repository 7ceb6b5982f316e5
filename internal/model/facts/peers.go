package facts

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Reach is what came of trying to connect to a peer.
type Reach string

// The outcomes.
const (
	Answers Reach = "answers" // it took the connection
	Refuses Reach = "refuses" // its machine answered that nothing listens there
	Silent  Reach = "silent"  // nothing came back, or there is no route to it
)

const (
	// MaxPeers is how many peers an agent needs to try.
	MaxPeers = 16
	// maxPeersText lets the value fit one part of Changes even after escaping.
	maxPeersText = 620
)

// FormatPeers writes the Peers fact from outcomes by address, as in
// "n2:2380=answers n3:2380=silent". If they do not all fit, those that answer are left out first.
func FormatPeers(outcomes map[string]Reach) string {
	rank := map[Reach]int{Answers: 1}
	var entries []string
	size := 0
	for _, address := range slices.SortedFunc(maps.Keys(outcomes), func(a, b string) int {
		return cmp.Or(rank[outcomes[a]]-rank[outcomes[b]], cmp.Compare(a, b))
	}) {
		entry := address + "=" + string(outcomes[address])
		if size += len(entry) + 1; size > maxPeersText {
			break
		}
		entries = append(entries, entry)
	}
	slices.Sort(entries)
	return cmp.Or(strings.Join(entries, " "), None)
}

// ParsePeers reads the Peers fact, in any letter case. It skips entries that it does not understand.
func ParsePeers(text string) map[string]Reach {
	outcomes := map[string]Reach{}
	for entry := range strings.FieldsSeq(strings.ToLower(text)) {
		address, outcome, _ := strings.Cut(entry, "=")
		if reach := Reach(outcome); address != "" && (reach == Answers || reach == Refuses || reach == Silent) {
			outcomes[address] = reach
		}
	}
	return outcomes
}
