package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/model"
)

// Layered is one history made of two. What the top one lacks comes from the one beneath.
//
// The one beneath is slow, being a file for each series or a remote store, and most holes
// are times at which there was nothing to record. So it is asked only about holes that it
// may be able to fill: see worthAsking.
type Layered struct {
	Top, Beneath model.History
	// Now returns the Unix time. The default is the clock's.
	Now func() int64
}

// Fetch gives a series that both have in the rows of the top one. If the one beneath
// cannot be read, a series that the top one has values for is given with its holes.
func (l Layered) Fetch(ctx context.Context, series []model.Series, window model.Window, visit func(int, model.Rows)) error {
	now := time.Now().Unix()
	if l.Now != nil {
		now = l.Now()
	}
	whole, held := make([]bool, len(series)), map[int]model.Rows{}
	err := l.Top.Fetch(ctx, series, window, func(i int, rows model.Rows) {
		if whole[i] = len(holesIn(rows, window, now)) == 0; whole[i] {
			visit(i, rows)
		} else {
			held[i] = cloneRows(rows)
		}
	})
	unreadable := new(model.UnreadableError)
	if some, ok := errors.AsType[*model.UnreadableError](err); ok {
		unreadable.Indexes, unreadable.Cause = slices.Clone(some.Indexes), some.Cause
	} else if err != nil {
		return err
	}

	indexes := l.worthAsking(ctx, series, window, now, whole, held)
	if len(indexes) > 0 {
		wanted := make([]model.Series, len(indexes))
		for j, i := range indexes {
			wanted[j] = series[i]
		}
		err := l.Beneath.Fetch(ctx, wanted, window, func(j int, beneath model.Rows) {
			i := indexes[j]
			if top, found := held[i]; found {
				beneath = join(top, beneath)
			}
			delete(held, i)
			whole[i] = true
			visit(i, beneath)
		})
		for _, i := range failed(err, indexes) {
			if !whole[i] && !slices.ContainsFunc(held[i].Values, known) {
				delete(held, i)
				unreadable.Indexes, unreadable.Cause = append(unreadable.Indexes, i), cmp.Or(unreadable.Cause, causeOf(err))
			}
		}
	}
	for i, rows := range held {
		visit(i, rows)
	}
	slices.Sort(unreadable.Indexes)
	unreadable.Indexes = slices.DeleteFunc(slices.Compact(unreadable.Indexes), func(i int) bool { return whole[i] })
	if ctx.Err() != nil || len(unreadable.Indexes) == 0 {
		return ctx.Err()
	}
	return unreadable
}

// failed returns those of the indexes that an error of Fetch is about.
func failed(err error, indexes []int) (lost []int) {
	some, ok := errors.AsType[*model.UnreadableError](err)
	if err != nil && !ok {
		return indexes
	}
	if ok {
		for _, j := range some.Indexes {
			lost = append(lost, indexes[j])
		}
	}
	return lost
}

func causeOf(err error) error {
	if some, ok := errors.AsType[*model.UnreadableError](err); ok {
		return some.Cause
	}
	return err
}

// Stored lists the names in either.
func (l Layered) Stored(ctx context.Context, cluster, host string) ([]string, error) {
	top, errTop := l.Top.Stored(ctx, cluster, host)
	beneath, errBeneath := l.Beneath.Stored(ctx, cluster, host)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(top, beneath)))), errors.Join(errTop, errBeneath)
}
