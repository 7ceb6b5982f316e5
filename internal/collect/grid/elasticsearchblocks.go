package grid

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// The numbers of some blocks.
const esNotRecovered, esClosed, esDiskFull = "1", "4", "12"

// esUseWindow is the least time without writes after which an index counts as out of use.
const esUseWindow = 55 * time.Second

type esBlock struct{ Levels []string }

func esStopWrites(blocks map[string]esBlock) bool {
	for _, block := range blocks {
		if slices.Contains(block.Levels, "write") {
			return true
		}
	}
	return false
}

// esBlocks tells a write block that fails clients from one that retires an index.
// Lifecycle policies put the same block on old indices every day, and no counter
// shows a refused write, so this goes by whether the index was in use.
type esBlocks struct {
	exempted []string // patterns

	// interrupted says, for each blocked index, whether it took writes just before.
	// Only the read touches it.
	interrupted map[string]bool

	mu             sync.Mutex
	older, younger map[string]uint64 // writes to each index on this node, as counted at two surveys
	countedAt      time.Time         // of the younger
}

func (b *esBlocks) exempt(patterns string) error {
	b.exempted = splitList(patterns)
	for _, pattern := range b.exempted {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("param read_only_indices has %q; give names, with * for any text", pattern)
		}
	}
	return nil
}

// matters is false for the system's own indices and those that are meant to be read-only.
func (b *esBlocks) matters(index string) bool {
	if strings.HasPrefix(index, ".") && !strings.HasPrefix(index, ".ds-") {
		return false
	}
	return !slices.ContainsFunc(b.exempted, func(pattern string) bool {
		matches, _ := path.Match(pattern, index)
		return matches
	})
}

// refusal says which block stops clients' writes, if one does. The status stays green meanwhile.
func (r *elasticsearch) refusal(ctx context.Context, view *esView) (string, error) {
	if _, blocked := view.Blocks.Global[esNotRecovered]; blocked {
		return "it is still recovering its state", nil
	}
	if esStopWrites(view.Blocks.Global) {
		return "the cluster is set to read-only", nil
	}
	var blocked []string
	for index, blocks := range view.Blocks.Indices {
		if _, full := blocks[esDiskFull]; full {
			return "a nearly full disk has made indices read-only", nil
		}
		if _, closed := blocks[esClosed]; !closed && r.blocks.matters(index) && esStopWrites(blocks) {
			blocked = append(blocked, index)
		}
	}
	slices.Sort(blocked)
	if err := r.noteBlocked(ctx, blocked); err != nil || len(blocked) == 0 {
		return "", err
	}
	var all struct{ Indices map[string]struct{} }
	if err := r.getJSON(ctx, "/_cluster/health?local=true&level=indices&filter_path=indices.*.status", &all); err != nil {
		return "", err
	}
	newest := map[string]string{} // of each series, among the indices that take writes
	for index := range all.Indices {
		if r.blocks.matters(index) && !esStopWrites(view.Blocks.Indices[index]) {
			newest[esSeries(index)] = max(newest[esSeries(index)], index)
		}
	}
	for _, index := range blocked {
		if len(newest) == 0 || r.blocks.interrupted[index] && newest[esSeries(index)] < index {
			return "index " + index + " has a write block", nil
		}
	}
	return "", nil
}

var esGeneration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d[\d._-]{4,}\d$`) })

// esSeries strips the date or the rollover number from an index's name.
func esSeries(index string) string { return esGeneration().ReplaceAllString(index, "") }

// noteBlocked finds out, once for each newly blocked index, whether it was in use.
func (r *elasticsearch) noteBlocked(ctx context.Context, blocked []string) (err error) {
	r.blocks.mu.Lock()
	before := r.blocks.older
	r.blocks.mu.Unlock()
	var now map[string]uint64
	interrupted := make(map[string]bool, len(blocked))
	for _, index := range blocked {
		was, known := r.blocks.interrupted[index]
		if !known && before != nil && now == nil {
			if now, err = r.getWrites(ctx); err != nil {
				return err
			}
		}
		interrupted[index] = was || !known && now[index] > before[index]
	}
	r.blocks.interrupted = interrupted
	return nil
}

// countWrites keeps a count of each index's writes that is one to two minutes old.
func (r *elasticsearch) countWrites(ctx context.Context) error {
	b := &r.blocks
	if time.Since(b.countedAt) < esUseWindow {
		return nil
	}
	now, err := r.getWrites(ctx)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.younger == nil {
		b.younger = now
	}
	b.older, b.younger, b.countedAt = b.younger, now, time.Now()
	return nil
}

func (r *elasticsearch) getWrites(ctx context.Context) (map[string]uint64, error) {
	var reply struct {
		Nodes map[string]struct {
			Indices struct {
				Indices map[string]struct {
					Indexing struct {
						Total uint64 `json:"index_total"`
					}
				}
			}
		}
	}
	if err := r.getJSON(ctx, "/_nodes/_local/stats/indices/indexing?level=indices&filter_path=nodes.*.indices.indices.*.indexing.index_total", &reply); err != nil {
		return nil, err
	}
	totals := map[string]uint64{}
	for _, node := range reply.Nodes {
		for name, index := range node.Indices.Indices {
			totals[name] = index.Indexing.Total
		}
	}
	return totals, nil
}
