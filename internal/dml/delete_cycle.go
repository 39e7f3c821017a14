package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// deleteCycle runs a DELETE whose cascades come back to its table. MySQL tests each row when it reaches that row, and
// counts only those rows towards LIMIT that no cascade has deleted. So the query runs again where that may matter.
type deleteCycle struct {
	*changer
	*rel.DeleteCycle
	source Source
	// chosen has the rows that the query has given, if any column is watched. skipped has those that IGNORE has left.
	chosen, skipped rowSet
	// left is the rest of the limit, and cut says that the limit has ended the query.
	left uint64
	cut  bool
	// stale says that a row has been deleted since the query ran.
	stale bool
}

var errDependsOnCascade = sqlerr.Unsupported("a DELETE whose own cascades change which rows it takes, in this way")

func (d *deleteCycle) deleteAll(ctx context.Context) error {
	d.left, d.cut = d.Limit, uint64(d.queue.Len()) == d.Limit
	for d.left > 0 {
		var err error
		switch isDone := d.queue.Len() == 0; {
		case d.stale && (isDone && d.cut || d.MayGain && (isDone || d.left == 1)):
			err = d.queryAgain(ctx)
		case isDone:
			return nil
		default:
			err = d.deleteNext(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *deleteCycle) deleteNext(ctx context.Context) error {
	queued, err := d.queue.Take(1, batchBytes)
	if err != nil {
		return err
	}
	chosen := d.imageOf(queued[0])
	found, err := d.readAgain(ctx, []image{chosen})
	if err != nil {
		return err
	}
	now := found[chosen.pick(d.identity).key()]
	switch isChanged := d.stale && len(now) > 0 && now[0].differsAt(chosen, d.Watched); {
	case isChanged && (d.Ordered || d.isUnrepeatable()):
		return errDependsOnCascade // if MySQL sorts the rows, it tests them all first
	case isChanged:
		return d.queryAgain(ctx)
	case len(now) == 0:
		return nil
	}
	deleted, err := d.change(ctx, []targetRow{{rowChange: rowChange{before: now[0]}}}, int(d.Limit-d.left)+1)
	if !deleted {
		d.skipped.add(d.hashOf(queued[0]))
	}
	d.left, d.stale = d.left-1, d.stale || deleted
	return err
}

// isUnrepeatable reports whether the query may give other rows for reasons of its own.
func (d *deleteCycle) isUnrepeatable() bool {
	return d.Text.HasQuery(d.Text.From(0)) || isNondeterministic(d.table, d.Text, d.Text.From(0))
}

// queryAgain replaces the queue by the rows that match now.
func (d *deleteCycle) queryAgain(ctx context.Context) error {
	all := d.Text.From(0)
	hasEffects := d.CallsFunction || d.needsEngine(all) || d.Text.Assigns(all)
	if hasEffects || d.isUnrepeatable() && (d.cut || d.queue.Len() > 0) {
		return errDependsOnCascade
	}
	queue, matches := newRowQueue(d.Conns), uint64(0)
	err := d.source(ctx, func(values []types.Value) error {
		matches++
		fields := d.fieldsOf(values)
		hash, row := d.hashOf(fields), d.imageOf(fields)
		switch {
		case d.skipped[hash] || uint64(queue.Len()) == d.left:
			return nil
		case d.MayGain && !d.chosen[hash] && slices.ContainsFunc(d.Watched, func(c int) bool { return row[c] == nil }):
			return errDependsOnCascade // MySQL's plan decides whether it has passed the row already
		case !d.cut && !d.chosen[hash]:
			return nil
		}
		if d.Watched != nil {
			d.chosen.add(hash)
		}
		return queue.Add(fields)
	})
	d.queue.Close()
	*d.queue, d.stale, d.cut = *queue, false, matches == d.Limit
	return err
}
