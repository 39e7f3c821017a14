package dml

import (
	"context"
	"errors"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// updatesInScratch reports whether the batch's duplicates are updated in the scratch table rather than on their nodes.
func (b *rowBatch) updatesInScratch() bool {
	switch {
	case b.upsert == nil:
		return false
	case b.upsert.changesKey && len(b.rows) > 1:
		return true // Shoal must see the new keys, which could change the duplicates of the later rows
	case b.Ignore && len(b.indexes) > 0:
		return true // a node would skip a row for the parents that it lacks there
	}
	return b.upsert.onScratch || b.inScratch || b.rows[0].computed
}

// updateInScratch runs ON DUPLICATE KEY UPDATE on copies of the duplicates, and applies the changes.
func (b *rowBatch) updateInScratch(ctx context.Context) ([]rowTally, error) {
	rows := slices.DeleteFunc(slices.Clone(b.rows), func(r *row) bool { return !hasDuplicates(r) })
	first := rows[0]
	changes, warnings, err := b.computeUpdates(ctx, rows)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = b.checkAssignedID(rows[i], changes[i].after)
	}
	if err != nil {
		return nil, err
	}
	if len(b.rows) > 1 && b.mayChangeDuplicates(rows, changes) {
		return nil, tooManyRows(len(b.rows) / 2)
	}
	assignsChange := changes[0].changes()
	_, skipped, err := b.applyWithTriggers(ctx, b.triggers, changes, b.Ignore, first.number, &warnings)
	if skipped != nil {
		warnings.add(ignored(skipped, first.number))
	}
	tallies := make([]rowTally, len(rows))
	for i, c := range changes {
		t, changed := tally{rows: 1}, c.changes() && skipped == nil
		// MySQL also counts a row as written if a trigger has undone the change. There is then only one.
		written := changed || b.triggers != nil && assignsChange && skipped == nil
		if written {
			t.affected++
		}
		if changed || b.FoundRows {
			t.affected++
		}
		t.duplicates = b.upsertDuplicates(changed || written && b.Ignore)
		if id := autoIncrement(b.table); id >= 0 {
			t.written, t.lastID = written, reportedID(c.after[id])
		}
		tallies[i] = rowTally{t, rows[i].number}
	}
	tallies[0].warningList = warnings
	return tallies, err
}

// computeUpdates returns what the assignments make of the rows' duplicates.
func (b *rowBatch) computeUpdates(ctx context.Context, rows []*row) ([]rowChange, warningList, error) {
	scratch := b.triggers.scratchFor(BeforeUpdate, &b.scratch, b.defaultedIn(b.upsert.assignments)...)
	head := b.scratchSQL(scratch, rows) + b.aliasFor(b.added+len(b.scratchColumns(rows[0]))-len(b.listed)+1)
	run := assignmentRun{
		scratch: scratch, rows: images(rows, b.placeOf), numbers: numbersOf(rows), ignore: b.Ignore,
		assignments: b.upsert.assignments, edits: b.upsert.editsFor(rows, scratch.alias()).Edits(),
		statement: func(assignments string) string { return head + " ON DUPLICATE KEY UPDATE " + assignments },
	}
	if b.upsert.needsEngine() {
		if !rows[0].computed {
			return nil, warningList{}, errNeedsImage
		}
		run.forEngine = b.newValueEdits(rows[0])
	}
	return run.compute(ctx)
}

// errNeedsImage says that a row must be computed before its duplicate can be updated.
var errNeedsImage = errors.New("the assignments for a duplicate need the values of the new row")

// newValueEdits returns the edits that put a computed row's values in place of VALUES() and of the row alias's columns.
func (in *inserter) newValueEdits(r *row) (edits []rewrite.Edit) {
	text := in.Text
	for _, reference := range text.References(in.OnDuplicate) {
		span, column := reference.Span, in.column(syntax.Reference{Name: reference.Name})
		isArgument := text.Is(span.From-2, "VALUES", "(") && text.Is(span.To, ")")
		if isArgument {
			span = lex.Span{From: span.From - 2, To: span.To + 1}
		}
		if column >= 0 && (isArgument || in.isOfNewRow(text, reference)) {
			edits = append(edits, rewrite.Edit{Span: span, SQL: in.operandSQL(r.image, column)})
		}
	}
	return edits
}

// upsertDuplicates returns what the info text counts for an updated duplicate.
func (in *inserter) upsertDuplicates(changed bool) uint64 {
	if in.Ignore && !changed || !in.Ignore && (changed || in.FoundRows) {
		return 1
	}
	return 0
}

// Under CLIENT_FOUND_ROWS, a node's reply to a single row is the same whether that was inserted or left its duplicate
// unchanged. The info text of a statement of several rows tells the two apart. So such a row gets a further assignment,
// which changes nothing but sets a variable, the update flag.

// takeFlagSQL reads the variable and clears it.
const takeFlagSQL = "SELECT @shoal_updated, @shoal_updated := NULL LIMIT 1"

// needsUpdateFlag reports whether a row that goes to a node alone needs that assignment. A generated id would tell as
// much.
func (in *inserter) needsUpdateFlag() bool {
	return in.upsert != nil && in.FoundRows && in.many && !in.Ignore && in.ids == nil
}

// flagColumn returns a column whose values pass through IF() unchanged, or -1.
func (in *inserter) flagColumn() int {
	return slices.IndexFunc(in.table.Columns, func(c schema.Column) bool {
		return !c.Generated && (c.Type.Kind == types.Int || c.Type.Kind == types.Uint || c.Type.Kind == types.String)
	})
}

func (in *inserter) flagAssignment() string {
	column := in.Text.Quote(in.table.Table) + "." + in.name(in.flagColumn())
	return ", " + in.name(in.flagColumn()) + " = IF(@shoal_updated := 1, " + column + ", " + column + ")"
}
