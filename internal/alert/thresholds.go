package alert

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ganglion/ganglion/internal/alert/rule"
)

const maxThresholds = 1000

// The ways in which an edit is refused, besides rule.Invalid.
var (
	ErrNotFound = errors.New("there is none such")
	ErrConflict = errors.New("it has changed since it was read; load it again")
)

// thresholds are the rules that were saved from graphs.
type thresholds struct {
	file  file
	saved savedThresholds
	group *rule.Group // a rule for each, in the same order
}

type savedThresholds struct {
	Version int `json:"version"`
	// Revision is the last that was given, so that a rule which was deleted and made again has a new one.
	Revision   int64            `json:"revision"`
	Thresholds []rule.Threshold `json:"thresholds"`
}

func (t *thresholds) load(path string, foldHostCase bool) {
	var saved savedThresholds
	t.file.read(path, &saved)
	group, err := rule.SavedGroup(saved.Thresholds, foldHostCase)
	if t.file.refuse(err); t.file.unreadable == nil {
		t.saved, t.group = saved, group
	}
}

// Preview tells when a threshold would have fired last week. hosts is about how many it watches.
func (e *Engine) Preview(ctx context.Context, t rule.Threshold, querier rule.Querier, hosts int, now int64) (rule.Preview, error) {
	return t.Preview(ctx, querier, now, hosts, e.options.FoldHostCase)
}

// SaveThreshold adds a threshold, or with a revision replaces the one that still has it.
// One that may does not accept cannot be replaced.
func (e *Engine) SaveThreshold(t rule.Threshold, may func(rule.Threshold) bool, now int64) (rule.Threshold, error) {
	if err := t.Check(); err != nil {
		return t, err
	}
	err := e.editThresholds(now, func(saved *savedThresholds, configured *rule.Set) error {
		at := slices.IndexFunc(saved.Thresholds, func(other rule.Threshold) bool { return other.Name == t.Name })
		switch {
		case t.Revision == 0 && (at >= 0 || configured.Has(t.Name)):
			return nameTaken(t.Name)
		case t.Revision != 0 && (at < 0 || !may(saved.Thresholds[at]) || saved.Thresholds[at].Revision != t.Revision):
			return ErrConflict
		case at < 0 && len(saved.Thresholds) >= maxThresholds:
			return rule.Invalid{Field: "name", Reason: fmt.Sprintf("%d rules are saved already; delete some, or use a rule file", maxThresholds)}
		}
		saved.Revision++
		if t.Revision = saved.Revision; at < 0 {
			saved.Thresholds = append(saved.Thresholds, t)
		} else {
			saved.Thresholds[at] = t
		}
		return nil
	})
	return t, err
}

type nameTaken string

func (n nameTaken) Error() string {
	return fmt.Sprintf("a rule is named %q already; choose another name", string(n))
}

func (nameTaken) Unwrap() error { return ErrConflict }

// DeleteThreshold removes a threshold that may accepts, if it still has the revision.
func (e *Engine) DeleteThreshold(name string, revision int64, may func(rule.Threshold) bool, now int64) error {
	return e.editThresholds(now, func(saved *savedThresholds, _ *rule.Set) error {
		at := slices.IndexFunc(saved.Thresholds, func(t rule.Threshold) bool { return t.Name == name && may(t) })
		switch {
		case at < 0:
			return ErrNotFound
		case saved.Thresholds[at].Revision != revision:
			return ErrConflict
		}
		saved.Thresholds = slices.Delete(saved.Thresholds, at, at+1)
		return nil
	})
}

// editThresholds puts an edit in force only once it is on disk.
func (e *Engine) editThresholds(now int64, edit func(*savedThresholds, *rule.Set) error) error {
	e.editing.Lock()
	defer e.editing.Unlock()
	e.mu.Lock()
	saved, configured := e.thresholds.saved, e.rules
	e.mu.Unlock()
	saved.Version, saved.Thresholds = fileVersion, slices.Clone(saved.Thresholds)
	if err := edit(&saved, configured); err != nil {
		return err
	}
	group, err := rule.SavedGroup(saved.Thresholds, e.options.FoldHostCase)
	if err == nil {
		err = e.thresholds.file.write(saved)
	}
	if err != nil {
		return err
	}
	e.mu.Lock()
	e.thresholds.saved, e.thresholds.group = saved, group
	e.schedule()
	e.settle(now)
	e.mu.Unlock()
	e.Publish()
	return nil
}
