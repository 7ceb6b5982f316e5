package query

// caveats are the ways in which an answer may differ from what the samples would have given.
type caveats uint8

const (
	movedEdges caveats = 1 << iota
	thinned
	averaged
	onlyRates
	unreadable
)

var caveatSentences = []string{
	"For part of this range only 10-minute rollups are kept, so times and windows were moved to their edges. Use multiples of 10 minutes for exact answers.",
	"For part of this range only 10-minute rollups are kept, so this query saw one sample from each.",
	"Part of this range comes from the averages of RRD files. Means and rates hold, but peaks are flattened, and sums and counts of samples are wrong.",
	"RRD files keep only a counter's rate, so its own values are missing for part of this range. Use rate() or increase().",
	"Some history could not be read, so samples are missing; see the status page.",
}

func (c caveats) sentences() (sentences []string) {
	for bit, sentence := range caveatSentences {
		if c&(1<<bit) != 0 {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}
