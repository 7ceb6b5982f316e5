package health

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"
)

// Digest returns a word that changes when the report has news, and not when its figures only move.
func (r Report) Digest() string {
	hash := fnv.New64a()
	for subject, verdict := range r.Verdicts() {
		fmt.Fprintln(hash, subject, verdict.State, verdict.Reason)
	}
	for _, nodes := range r.Nodes {
		fmt.Fprintln(hash, len(nodes.Hosts))
	}
	for _, group := range r.Raft {
		if group.Term != nil {
			fmt.Fprintln(hash, *group.Term)
		}
	}
	for _, network := range r.Networks {
		_ = json.NewEncoder(hash).Encode(network) // It has nothing that can fail.
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}
