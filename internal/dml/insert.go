package dml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// inserter runs an [InsertPlan] for one statement. Each batch of rows passes these steps:
//
//  1. The rows' keys are read from their literals, or the scratch table computes the rows (insert_rows.go).
//  2. Where no node can find them by itself, the rows' duplicates are found and locked (insert_duplicate.go).
//  3. The rows that ask for ids get them (insert_ids.go).
//  4. The rows and their entries go to their nodes (insert_store.go).
type inserter struct {
	*InsertPlan
	*tableWriter
	scratch scratchTable
	// ids is nil unless the table's ids are Shoal's to generate, and upsert is nil without ON DUPLICATE KEY UPDATE.
	ids      *idGenerator
	upsert   *upsert
	triggers *rowTriggers
	// keys lists the columns that Shoal needs of every row.
	keys []int
	// onScratch says that the scratch table must compute every row.
	onScratch bool
	// metNoDuplicates says that the latest batch had several rows and none had a duplicate.
	metNoDuplicates bool
	total           tally
}

// tally is the counts and warnings of some rows.
type tally struct {
	rows, affected, duplicates uint64
	// written says that a row was added or changed, in a table with ids. lastID is the last row's.
	written             bool
	lastID, generatedID uint64
	warningList
}

// count adds to a tally.
func (in *inserter) count(t *tally, more tally) {
	t.rows += more.rows
	t.affected += more.affected
	t.duplicates += more.duplicates
	t.written = t.written || more.written
	if more.rows > 0 || in.Select.Empty() { // a query's row that breaks a CHECK leaves no id
		t.lastID = more.lastID
	}
	t.generatedID = cmp.Or(t.generatedID, more.generatedID)
	t.merge(more.warningList, in.MaxWarnings, in.isGivenOnce)
}

// isGivenOnce reports whether a statement gives a warning only once for each column.
func (in *inserter) isGivenOnce(w sqlerr.Warning) bool {
	switch {
	case in.Text.Is(0, "LOAD"):
		return false
	case w.Code == mysql.ER_NO_DEFAULT_FOR_FIELD: // each DEFAULT that is written out has its own
		return !slices.ContainsFunc(in.listed, func(column int) bool {
			return strings.Contains(w.Message, "'"+in.table.Columns[column].Name+"'")
		})
	}
	return w.Code == mysql.ER_BAD_NULL_ERROR && !in.Text.Mode.MariaDB
}

func (w *Writer) newInserter(p *InsertPlan, onScratch bool) *inserter {
	tw := w.of(p.layout).enforcing(p.checksParents && w.checksKeys())
	tw.checkOption = tw.newCheckOption(p.views)
	in := &inserter{
		InsertPlan: p, tableWriter: tw, scratch: scratchTable{tableWriter: tw, form: withoutID},
		ids: w.newIDs(p.table, len(p.Values)), onScratch: onScratch || p.computesAll,
	}
	in.keys = p.keys
	if tw.enforcesKeys {
		in.keys = slices.Concat(p.keys, p.references)
	}
	if p.onDuplicate != nil {
		in.upsert = &upsert{upsertPlan: p.onDuplicate, in: in, onScratch: p.onDuplicate.needsScratch || w.CallsFunction}
		in.upsert.onScratch = in.upsert.onScratch || in.upsert.needsEngine()
	}
	return in
}

// Insert carries out an INSERT or REPLACE.
func (w *Writer) Insert(ctx context.Context, p *InsertPlan) (Result, error) {
	result, err := w.newInserter(p, w.CallsFunction && p.Select.Empty()).insertAll(ctx)
	if LacksStoredFunction(err) {
		result, err = w.newInserter(p, true).insertAll(ctx)
	} else if sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		err = cmp.Or(w.Conns.Validate(ctx, w.Text.SQL), err) // whose message quotes the client's text
	}
	return result, err
}

func (in *inserter) insertAll(ctx context.Context) (Result, error) {
	if in.ids != nil {
		defer in.ids.finish()
	}
	if err := in.run(ctx); err != nil {
		// MySQL also keeps the id after a failure.
		return Result{GeneratedID: in.total.generatedID}, in.errorThroughView(err)
	}
	total := in.total
	for i, warning := range total.list {
		total.list[i].Code, total.list[i].Message = in.throughView(warning.Code, warning.Message)
	}
	ok := wire.OK{AffectedRows: total.affected, LastInsertID: total.generatedID}
	// After each row of such a statement, MySQL resets the record from which it would take the last id.
	forgetsID := !in.Select.Empty() && (in.upsert != nil || in.table.GuardedTriggers || in.table.HasTriggers)
	if total.generatedID == 0 && total.written && !forgetsID {
		ok.LastInsertID = total.lastID
	}
	if in.many {
		ok.Info = fmt.Sprintf("Records: %d  Duplicates: %d  Warnings: %d", total.rows, total.duplicates, total.raised)
	}
	result := total.result(ok)
	if in.Select.Empty() && !in.Text.Mode.MariaDB {
		shiftPastChecks(result.Warnings, -1)
	}
	result.GeneratedID = total.generatedID
	return result, nil
}

func (in *inserter) run(ctx context.Context) (err error) {
	in.triggers, err = in.triggersFor(in.triggerVerbs()...)
	if err != nil {
		return err
	}
	if !in.hasQuery && in.triggers == nil && in.NeedsEngine == nil {
		if rows := in.valueRows(0, len(in.Values), nil); in.isOneRequest(ctx, rows) {
			err := in.storeBatch(ctx, rows, false)
			in.relayed = shards.IsLost(err)
			// Several rows with ids that failed are repeated in steps, to find out how many ids MySQL would have used.
			if err == nil || len(rows) == 1 || in.ids == nil || !isRowFault(err) {
				return err
			}
		}
	}
	// The table may not get the query, the values and the assignments as written, so the text is validated here.
	if in.hasQuery || in.upsert != nil || in.NeedsEngine != nil || in.triggers.has(BeforeInsert) {
		notices, err := in.notices.get(ctx, in.Writer)
		if err != nil {
			return err
		}
		defer in.total.replaceTextWarnings(notices)
	}
	return in.Atomically(ctx, func() (err error) {
		defer func() { in.dropScratchTables(ctx, err) }()
		// A single row of a sharded table is computed on one node, so it needs no common clock.
		severalPlaces := in.many || in.hasQuery || in.table.Placement != schema.Sharded ||
			in.upsert != nil && (in.upsert.onScratch || in.onScratch)
		if err := in.stopClockIf(ctx, severalPlaces && in.readsClock || in.triggers != nil); err != nil {
			return err
		}
		if err := in.upsert.prepare(ctx); err != nil {
			return err
		}
		if !in.Select.Empty() {
			err := in.addSelected(ctx)
			if err == nil && in.total.rows == 0 && in.upsert != nil {
				err = in.validateLiterals(ctx)
			}
			return err
		}
		return in.addValues(ctx)
	})
}

func (in *inserter) dropScratchTables(ctx context.Context, outcome error) {
	in.scratch.drop(ctx, outcome)
	in.checkOption.drop(ctx, outcome)
	in.triggers.drop(ctx, outcome)
}

// isOneRequest reports whether one statement on one node does all the work, which then needs no transaction.
func (in *inserter) isOneRequest(ctx context.Context, rows []*row) bool {
	if in.table.Placement != schema.Sharded || in.enforcesKeys || !in.arePlain(rows) || !in.isNative(rows) {
		return false
	}
	if len(rows) == 1 {
		return true
	}
	nodes := in.nodesOf(ctx, rows)
	return len(nodes) == 1
}

// nodesOf returns the nodes of some rows whose keys have been read, or all nodes if that is not known yet.
func (in *inserter) nodesOf(ctx context.Context, rows []*row) []int {
	nodes := consecutive(0, len(in.Snapshot.Nodes))
	if slices.ContainsFunc(rows, asksID) && slices.Contains(in.table.ShardKey, in.ids.column) && len(nodes) > 1 {
		return nodes
	}
	owned, err := byOwner(ctx, in.tableWriter, rows, imageOf) // storing the rows reports a failure
	return slices.DeleteFunc(nodes, func(node int) bool { return err == nil && len(owned[node]) == 0 })
}

// addValues stores the rows that the statement spells out. If they read the table, each sees those before it.
func (in *inserter) addValues(ctx context.Context) error {
	size := len(in.Values)
	if in.NeedsEngine != nil || in.valuesReadTable || in.triggers != nil && in.hasQuery {
		size = 1
	}
	for from := 0; from < len(in.Values); from += size {
		edits, err := in.evaluateSubqueries(ctx, slices.Concat(in.Values[from:from+size]...))
		if err != nil {
			return err
		}
		err = in.LendVariables(ctx, func() error { return in.add(ctx, in.valueRows(from, from+size, edits)) })
		if err != nil {
			return err
		}
	}
	return nil
}

// add stores the statement's next rows.
func (in *inserter) add(ctx context.Context, rows []*row) error {
	if in.isLeftToSingleTables() {
		return in.addToSingleTable(ctx, rows)
	}
	if err := in.checkTriggers(); err != nil {
		return err
	}
	for ; len(rows) > 0 && in.triggers != nil; rows = rows[1:] {
		if err := in.addWithTriggers(ctx, rows[0]); err != nil {
			return err
		}
	}
	for len(rows) > 0 {
		batch := rows[:batchLength(rows)]
		err := inShrinkingBatches(len(batch), func(from, to int) (mayGrow bool, err error) {
			if to-from > 1 && in.upsert.needsEngine() {
				return false, tooManyRows(1)
			}
			if err := in.resolveKeys(ctx, batch[from:to]); err != nil {
				return false, err
			}
			err = in.storeBatch(ctx, batch[from:to], true)
			return !hasDuplicates(batch[to-1]) || !in.goesAlone(batch[to-1]), err
		})
		if err != nil {
			return err
		}
		rows = rows[len(batch):]
	}
	return nil
}

// storeBatch stores rows whose keys are known. If the batch is undoable, a failure leaves no trace.
func (in *inserter) storeBatch(ctx context.Context, rows []*row, undoable bool) error {
	if err := in.checkOption.check(ctx, images(rows, imageOf)); err != nil {
		if len(rows) > 1 || !in.Ignore || !breaksConstraint(err) {
			return err
		}
		in.total.merge(ignored(sqlerr.From(err), rows[0].number), in.MaxWarnings)
		return nil
	}
	b := &rowBatch{inserter: in, rows: rows, undoable: undoable}
	b.search = b.firstSearch()
	for {
		err := b.findDuplicates(ctx)
		if err == nil {
			err = b.withIDs(ctx, func() error { return b.store(ctx) })
		}
		switch {
		case err == nil:
			in.count(&in.total, b.done)
			in.metNoDuplicates = len(rows) > 1 && !slices.ContainsFunc(rows, hasDuplicates)
			return nil
		case b.failedForBeingAlone(err), errors.Is(err, errNeedsImage):
			if err := in.computeRows(ctx, rows); err != nil {
				return err
			}
			b.search = max(b.search, b.firstSearch())
		case errors.Is(err, errWarningOrder) && !b.rowByRow:
			b.rowByRow = true
		case errors.Is(err, errLacksParent) && !b.inScratch:
			b.inScratch = true
		case !errors.Is(err, errConflict) || !b.searchFurther():
			return err
		}
	}
}

// Describe returns the nodes to which a statement's rows go, as far as its text tells, and its operators.
func (w *Writer) Describe(ctx context.Context, p *InsertPlan) (nodes []int, operators []string) {
	in := w.newInserter(p, w.CallsFunction && p.Select.Empty())
	if in.isLeftToSingleTables() {
		return []int{schema.SingleOwner}, in.writeOperators(false)
	}
	rows := in.valueRows(0, len(p.Values), nil)
	nodes = consecutive(0, len(w.Snapshot.Nodes))
	arePlain := in.arePlain(rows)
	if arePlain && len(rows) > 0 && in.table.Placement == schema.Sharded {
		nodes = in.nodesOf(ctx, rows)
	}
	if !arePlain {
		operators = append(operators, in.operator(computeRows))
	}
	if in.handlesDuplicates() && (len(rows) == 0 || !arePlain || !in.isNative(rows)) {
		operators = append(operators, in.operator(findDuplicates))
	}
	if in.enforcesKeys {
		operators = append(operators, in.operator(lockParents))
	}
	return nodes, append(operators, in.writeOperators(true)...)
}
