package dml

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// This file checks the foreign keys of new rows.

// findOrphan locks the parents of those of the batch's rows for which before gives a rank, by the keys that InnoDB
// checks before that rank. It returns the first reference that has no parent, and the nodes that hold the locks.
func (b *rowBatch) findOrphan(ctx context.Context, before func(*row) int) (*reference, []int, error) {
	var references []*reference
	keys, own := b.orderedParents(), b.newOwnParents()
	for i, r := range b.rows {
		for _, key := range keys {
			if b.rankOfParent(key) >= before(r) {
				break
			}
			ref, err := b.referenceOf(ctx, key, r.image, i)
			if err != nil {
				return nil, nil, err
			}
			if ref != nil {
				ref.found = own.has(ref, r) || b.keepsReference(r, key)
				references = append(references, ref)
			}
		}
		if !b.collides(r) {
			own.add(r)
		}
	}
	locked, err := b.lockParents(ctx, references)
	if at := slices.IndexFunc(references, isOrphan); at >= 0 && err == nil {
		return references[at], locked, nil
	}
	return nil, locked, err
}

// keepsReference reports whether REPLACE leaves the index of a key as it is, so that InnoDB does not check it. MySQL
// updates the duplicate of the last unique key in place, unless the table has children.
func (b *rowBatch) keepsReference(r *row, key schema.ForeignKey) bool {
	if !b.Replace || !hasDuplicates(r) || len(b.table.Children) > 0 {
		return false
	}
	last, at := r.duplicates[len(r.duplicates)-1], b.table.IndexPosition(key.Columns)
	if last.key != len(b.table.UniqueKeys)-1 || b.rankOfParent(key) < b.rankOfKey(last.key) {
		return false
	}
	return at < len(b.table.IndexOrder) && !slices.ContainsFunc(b.table.IndexOrder[at].Columns, func(column int) bool {
		return column < 0 || r.image[column] == nil || !sameField(r.image[column], last.image[column])
	})
}

// ownParents has the rows of a batch that its later rows can refer to, if the table refers to itself.
type ownParents struct {
	*layout
	keys  []schema.ForeignKey
	added map[[2]string]bool
}

func (tw *tableWriter) newOwnParents() ownParents {
	keys := slices.DeleteFunc(slices.Clone(tw.table.Parents), func(key schema.ForeignKey) bool {
		return !tw.isOwn(key)
	})
	return ownParents{tw.layout, keys, map[[2]string]bool{}}
}

// isOwn reports whether one of the table's keys refers to the table itself.
func (tw *tableWriter) isOwn(key schema.ForeignKey) bool {
	return key.ParentColumns != nil && tw.Snapshot.Table(key.Parent) == tw.table
}

func (o ownParents) entry(key schema.ForeignKey, values image) [2]string {
	text, _ := o.encoded(key.ParentColumns, values, types.EqualityKey)
	return [2]string{key.Name, text}
}

func (o ownParents) add(r *row) {
	for _, key := range o.keys {
		o.added[o.entry(key, r.image.pick(key.ParentColumns))] = true
	}
}

// has reports whether a row's parent is an earlier row, or the row itself in an index that InnoDB has written already.
func (o ownParents) has(ref *reference, r *row) bool {
	key := ref.key
	if !slices.ContainsFunc(o.keys, func(own schema.ForeignKey) bool { return own.Name == key.Name }) {
		return false
	}
	return o.added[o.entry(key, ref.values)] ||
		o.table.IndexPosition(key.ParentColumns) < o.table.IndexPosition(key.Columns) &&
			o.sameValues(key.ParentColumns, r.image.pick(key.ParentColumns), ref.values)
}

// checkBeforeDuplicates checks the keys that InnoDB reaches before it meets a row's duplicate.
func (b *rowBatch) checkBeforeDuplicates(ctx context.Context) error {
	if len(b.table.Parents) == 0 || !b.checksKeys() {
		return nil
	}
	if len(b.rows) > 1 && (b.Replace || b.upsert != nil) && isInCycle(b.Snapshot, b.table) {
		return tooManyRows(1) // the duplicates are changed first, and may be the other rows' parents
	}
	orphan, _, err := b.findOrphan(ctx, func(r *row) int {
		if !hasDuplicates(r) {
			return 0
		}
		return b.rankOfKey(r.duplicates[0].key)
	})
	switch {
	case orphan == nil:
		return err
	case len(b.rows) > 1:
		return tooManyRows(orphan.row)
	}
	b.done, b.rows[0].duplicates = tally{rows: 1}, nil
	if b.ids != nil {
		b.done.lastID = reportedID(b.rows[0].image[b.ids.column])
	}
	return b.failAsOrphan(orphan)
}

// failAsOrphan returns the error of a lone row that lacks a parent, and makes the batch's tally that of a skipped row.
func (b *rowBatch) failAsOrphan(orphan *reference) error {
	err := errNoParent(orphan.key, b.table)
	b.noteOrphan()
	if !b.Ignore {
		return err
	}
	b.done.affected, b.done.duplicates, b.done.written, b.done.generatedID = 0, 1, false, 0
	b.done.add(ignored(err, b.rows[0].number))
	return errSkipped
}

// noteOrphan records that the batch's lone row lacks a parent. An upsert does not pass its id on to the next row.
func (b *rowBatch) noteOrphan() {
	b.lacksParent, b.rows[0].idTaken = true, b.upsert != nil && b.rows[0].asksID
}

// withParents calls insert while the parents of the new rows are locked.
func (b *rowBatch) withParents(ctx context.Context, insert func() error) error {
	if !b.enforcesKeys {
		return insert()
	}
	orphan, locked, err := b.findOrphan(ctx, func(r *row) int {
		if b.collides(r) {
			return 0
		}
		return math.MaxInt
	})
	if err != nil {
		return err
	}
	if orphan != nil {
		return b.insertOrphan(ctx, orphan, insert)
	}
	if err := insert(); err != nil {
		return err
	}
	return b.confirmLocks(ctx, locked)
}

// insertOrphan fails for a row that lacks a parent. It first has the row inserted, which the caller undoes, since MySQL
// reports a bad value or an earlier duplicate instead, and uses up the row's id.
func (b *rowBatch) insertOrphan(ctx context.Context, orphan *reference, insert func() error) error {
	// A node that generates ids reserves them for all rows of the statement, so it must see those together.
	together := b.nodeGeneratesIDs() && !b.handlesDuplicates() && !b.isOwn(orphan.key)
	switch {
	case len(b.rows) > 1 && !together:
		return tooManyRows(orphan.row)
	case b.search == byNodes && b.handlesDuplicates():
		return errConflict // with a duplicate the row needs no parent
	}
	switch err := insert(); {
	case len(b.rows) > 1 && err == nil:
		return finalError{errNoParent(orphan.key, b.table)}
	case len(b.rows) > 1:
		return tooManyRows(orphan.row)
	case sqlerr.Is(err, mysql.ER_DUP_ENTRY) && b.rankOfParent(orphan.key) < b.rankOfKey(b.keyOfDuplicate(err)):
	case err != nil:
		return err
	case b.nodeGeneratesIDs() && b.isOwn(orphan.key) && b.rows[0].image[autoIncrement(b.table)] == nil:
		// The row may refer to the id that it has just been given.
		again, locked, err := b.findOrphan(ctx, func(*row) int { return math.MaxInt })
		if again == nil {
			return cmp.Or(err, b.confirmLocks(ctx, locked))
		}
		orphan = again
	}
	return b.failAsOrphan(orphan)
}
