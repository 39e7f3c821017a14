package dml

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sequence"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// withIDs gives the rows the ids that they ask for and calls store. It then updates the generator as MySQL would after
// that outcome.
func (b *rowBatch) withIDs(ctx context.Context, store func() error) error {
	if b.ids == nil {
		return store()
	}
	before, rows := b.ids.idState, b.rows
	explicit, err := b.assignIDs(ctx)
	if err != nil {
		return err
	}
	err = store()
	inserted := len(rows) > 1 || b.Replace || b.done.affected == 1 && b.done.written && !b.collides(rows[0])
	switch {
	case shards.IsLost(err): // the rows may have been stored
		b.ids.advance(explicit)
	case err != nil && b.usedNoID(err):
		b.ids.idState = before
	case rows[0].idTaken: // the id is used up
	case err != nil || !inserted:
		brokeCheck := err == nil && b.done.rows == 0
		metDuplicate := !brokeCheck &&
			(hasDuplicates(rows[0]) || !b.lacksParent && (err == nil || sqlerr.Is(err, mysql.ER_DUP_ENTRY)))
		raises := metDuplicate && (b.raisesOnDuplicate() || b.Replace)
		b.ids.skipped(before, rows[0].asksID, raises)
		if raises {
			b.ids.advance(explicit)
		}
	default:
		b.ids.advance(explicit)
		if at := slices.IndexFunc(rows, func(r *row) bool { return r.asksID && !b.collides(r) }); at >= 0 {
			b.done.generatedID = positiveID(rows[at].image[b.ids.column])
		}
	}
	return err
}

// raisesOnDuplicate reports whether InnoDB moves its counter past the explicit id of a row that has a duplicate.
func (in *inserter) raisesOnDuplicate() bool { return in.hasQuery }

// maySkipNewID reports whether the statement can leave out a row whose id is not in the table.
func (in *inserter) maySkipNewID() bool {
	return in.Ignore || in.upsert != nil && !in.raisesOnDuplicate() &&
		slices.ContainsFunc(in.table.UniqueKeys, func(key schema.UniqueKey) bool {
			return !slices.Contains(key.Parts, schema.KeyPart{Column: in.ids.column})
		})
}

// usedNoID reports whether a batch that has failed will be repeated, or did not get as far as MySQL takes an id.
func (b *rowBatch) usedNoID(err error) bool {
	isRepeated := len(b.rows) > 1 || b.failedForBeingAlone(err) || errors.Is(err, errLacksParent) ||
		errors.Is(err, errNeedsImage) ||
		errors.Is(err, errConflict)
	_, isFinal := errors.AsType[finalError](err) // a duplicate's trigger has failed
	metDuplicate := b.collides(b.rows[0]) || isFinal && hasDuplicates(b.rows[0])
	return isRepeated || !metDuplicate && !isEngineFault(err)
}

// assignIDs generates the ids that the rows ask for, and returns the explicit ones that the counter may pass.
func (b *rowBatch) assignIDs(ctx context.Context) (explicit []uint64, err error) {
	ids, at := b.ids, slices.Index(b.listed, b.ids.column)
	for _, r := range b.rows {
		if !r.asksID && (!b.collides(r) || b.raisesOnDuplicate()) {
			explicit = append(explicit, positiveID(r.image[ids.column]))
		}
	}
	if err := ids.protect(ctx, explicit); err != nil {
		return nil, err
	}
	for _, r := range b.rows {
		before := ids.idState
		if r.asksID {
			id, err := ids.generate(ctx, r.remaining)
			if err != nil {
				return nil, err
			}
			r.image[ids.column], r.reserved = fmt.Append(nil, id), sequence.Range{From: ids.first, To: ids.limit}
			if !r.computed {
				r.values[at] = string(r.image[ids.column])
			}
		} else {
			ids.given(positiveID(r.image[ids.column]))
		}
		if len(b.rows) > 1 && b.collides(r) {
			ids.skipped(before, r.asksID, b.raisesOnDuplicate()) // it passes its id on to the next row
		}
	}
	return explicit, nil
}

// isEngineFault reports whether an error came from the storage engine, which by then has given the row its id.
func isEngineFault(err error) bool {
	return breaksConstraint(err) && !sqlerr.Is(err, mysql.ER_BAD_NULL_ERROR) && !dialect.IsCheckViolation(err)
}

const autoIncrementConflict = 1869

// checkAssignedID keeps a duplicate from being assigned an id that the statement generates for another row.
func (in *inserter) checkAssignedID(r *row, updated image) error {
	if !r.asksID || !in.upsert.assignsID {
		return nil
	}
	id := positiveID(updated[in.ids.column])
	r.idTaken = id == positiveID(r.image[in.ids.column])
	if r.idTaken || id < r.reserved.From || id >= r.reserved.To {
		return nil
	}
	return sqlerr.New(autoIncrementConflict,
		"Auto-increment value in UPDATE conflicts with internally generated values")
}
