package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// inserter adds the rows of one statement to its table.
type inserter struct {
	*syntax.Insert
	*target
	scratch scratchTable
	// ids is nil unless the table's ids are Shoal's to generate.
	ids *idGenerator
	// listed has the columns in the order of a row's values. added counts those at its end that Shoal has added.
	listed []int
	added  int
	// many says that MySQL would treat the statement as one of several rows.
	many bool
	// keys lists the columns that are needed to place a row. onScratch says that the scratch table must compute every
	// row, even one whose keys are literals.
	keys      []int
	onScratch bool
	upsert    *upsert
	total     tally
}

// tally is the counts and warnings of some rows.
type tally struct {
	rows, affected, duplicates uint64
	// written says that a row was added or changed, in a table with ids. lastID is the last row's.
	written             bool
	lastID, generatedID uint64
	warningList
}

func (t *tally) add(more tally, maxWarnings int) {
	t.rows += more.rows
	t.affected += more.affected
	t.duplicates += more.duplicates
	t.written = t.written || more.written
	t.lastID = more.lastID
	t.generatedID = cmp.Or(t.generatedID, more.generatedID)
	t.warn(more.warningList, maxWarnings)
}

func (t *tally) warn(more warningList, maxWarnings int) {
	more.keep(maxWarnings)
	t.warningList.add(more)
	t.list = t.list[:min(len(t.list), maxWarnings)]
}

// IsForSingleTables reports whether the node of the single tables has all that the statement reads and writes.
func (w *Writer) IsForSingleTables(ins *syntax.Insert) (bool, error) {
	distributed, err := isDistributed(w.Snapshot, ins.Target)
	if w.ViewNamesClient && ins.Text.HasQuery(ins.Body()) {
		return false, err
	}
	return !distributed && !readsAny(w.Snapshot, ins.Text, ins.Body(), schema.Sharded), err
}

// Insert carries out an INSERT or REPLACE that involves a sharded or broadcast table.
func (w *Writer) Insert(ctx context.Context, ins *syntax.Insert) (Result, error) {
	if err := ins.ParseBody(); err != nil {
		return Result{}, cmp.Or(w.Conns.Validate(ctx, ins.Text.SQL), err)
	}
	result, err := w.tryInsert(ctx, ins, w.CallsFunction && ins.Select.Empty())
	if LacksStoredFunction(err) {
		result, err = w.tryInsert(ctx, ins, true)
	} else if sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		err = cmp.Or(w.Conns.Validate(ctx, ins.Text.SQL), err) // whose message quotes the client's text
	}
	return result, err
}

// tryInsert makes one attempt at the statement. With onScratch, all its expressions are evaluated in the scratch table.
func (w *Writer) tryInsert(ctx context.Context, ins *syntax.Insert, onScratch bool) (Result, error) {
	in, err := w.newInserter(ins)
	if err != nil {
		return Result{}, cmp.Or(w.Conns.Validate(ctx, ins.Text.SQL), err)
	}
	in.onScratch = in.onScratch || onScratch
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
	if total.generatedID == 0 && total.written && (ins.Select.Empty() || in.upsert == nil) {
		ok.LastInsertID = total.lastID
	}
	if in.many {
		ok.Info = fmt.Sprintf("Records: %d  Duplicates: %d  Warnings: %d", total.rows, total.duplicates, total.raised)
	}
	result := total.result(ok)
	result.GeneratedID = total.generatedID
	return result, nil
}

func (w *Writer) newInserter(ins *syntax.Insert) (*inserter, error) {
	named := w.Snapshot.Table(ins.Target)
	if named == nil {
		return nil, syntax.ErrInsertForm
	}
	column := 0
	if len(ins.ColumnNames) > 0 {
		column = max(named.Column(ins.ColumnNames[0].Name), 0)
	}
	t, err := w.insertTarget(ins, named, column)
	if err != nil {
		return nil, err
	}
	listed, err := t.listedColumns(ins)
	if err != nil {
		return nil, err
	}
	in := t.newInserter(ins, listed)
	in.onScratch = in.onScratch || in.needsOneEvaluation()
	in.upsert, err = in.newUpsert()
	return in, err
}

// insertTarget is like [Writer.target], but treats a view of single tables as a table, since their node resolves it.
func (w *Writer) insertTarget(ins *syntax.Insert, named *schema.Table, column int) (*target, error) {
	if distributed, _ := isDistributed(w.Snapshot, named.Name); !distributed && named.View != "" {
		table := *named
		table.View, named = "", &table
	}
	return w.target(ins.Text, named, ins.Target.Table, column)
}

func (t *target) newInserter(ins *syntax.Insert, listed []int) *inserter {
	in := &inserter{
		Insert:  ins,
		target:  t,
		scratch: scratchTable{tableWriter: t.tableWriter, newRows: true},
		ids:     t.newIDs(t.table, len(ins.Values)),
		listed:  listed,
		many:    len(ins.Values) != 1,
		keys:    slices.Clone(t.table.ShardKey),
	}
	if in.ids != nil {
		in.keys = append(in.keys, in.ids.column)
		if !slices.Contains(listed, in.ids.column) {
			in.listed = append(in.listed, in.ids.column)
			in.added = 1
		}
	}
	for _, index := range t.indexes {
		for _, part := range index.Parts {
			in.keys = append(in.keys, part.Column)
			in.onScratch = in.onScratch || !isWhole(part)
		}
	}
	return in
}

func (in *inserter) run(ctx context.Context) error {
	text := in.Text
	reads := !in.Select.Empty() || text.HasQuery(in.Body())
	if !reads {
		if done, err := in.tryOneNode(ctx, in.valueRows(0, len(in.Values), nil)); done {
			return err
		}
	}
	// The nodes may not get the query and the assignments as they were written, so the text is validated here.
	if reads || in.upsert != nil {
		textWarnings, err := in.validate(ctx, text)
		if err != nil {
			return err
		}
		defer in.total.replaceTextWarnings(textWarnings)
	}
	return in.Atomically(ctx, func() error {
		defer in.scratch.drop(ctx)
		// A single row of a sharded table is computed on one node, so it needs no common clock.
		severalPlaces := in.many || reads || in.upsert != nil || in.table.Placement != schema.Sharded
		if severalPlaces && readsClock(in.table, text) {
			if err := in.StopClock(ctx); err != nil {
				return err
			}
		}
		if err := in.upsert.prepare(ctx); err != nil {
			return err
		}
		if !in.Select.Empty() {
			return in.addSelected(ctx)
		}
		return in.addValues(ctx)
	})
}

// checksView reports whether the statement must find out if its view shows the rows that it replaces.
func (in *inserter) checksView() bool { return in.Replace && in.hidesRows() }

// addValues stores the rows that the statement spells out. If they read the table, each sees those before it.
func (in *inserter) addValues(ctx context.Context) error {
	size := len(in.Values)
	if in.functionReads(in.table) || in.valuesReadTable() {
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

func (in *inserter) valuesReadTable() bool {
	values := in.Body()
	if !in.OnDuplicate.Empty() {
		values.To = in.OnDuplicate.From
	}
	if !in.Text.HasQuery(values) {
		return false
	}
	tables, _ := in.Text.Reads(values, in.Snapshot) // the query reports a view that cannot be read
	return slices.Contains(tables, in.table)
}

// tryOneNode has one node do the whole statement, if all its rows plainly belong there.
func (in *inserter) tryOneNode(ctx context.Context, rows []*row) (done bool, err error) {
	if in.table.Placement != schema.Sharded || !in.arePlain(rows) || !in.isNative(rows) {
		return false, nil
	}
	if len(rows) > 1 {
		if in.awaitKeys(rows) {
			return false, nil
		}
		owned, err := byOwner(ctx, in.tableWriter, rows, imageOf)
		if err != nil || !slices.ContainsFunc(owned, func(part []*row) bool { return len(part) == len(rows) }) {
			return err != nil, err
		}
	}
	_, err = in.step(ctx, rows, func(_ context.Context, f func() error) error { return f() })
	in.relayed = shards.IsLost(err)
	// If several rows with ids failed, they are repeated in steps to find out how many ids MySQL would have used.
	return err == nil || len(rows) == 1 || in.ids == nil || !isRowFault(err), err
}

// add stores the statement's next rows.
func (in *inserter) add(ctx context.Context, rows []*row) error {
	if in.table.Placement == schema.Single {
		return in.addToSingleTable(ctx, rows)
	}
	for len(rows) > 0 {
		batch := rows[:batchLength(rows)]
		err := inSteps(len(batch), func(from, to int) (bool, error) {
			if err := in.resolveKeys(ctx, batch[from:to]); err != nil {
				return false, err
			}
			return in.step(ctx, batch[from:to], in.undoably)
		})
		if err != nil {
			return err
		}
		rows = rows[len(batch):]
	}
	return nil
}

// step stores rows whose keys are known. It reports whether the next step may be larger, which it may unless a single
// row met a duplicate. atomically must undo what a failure of several rows leaves behind.
func (in *inserter) step(
	ctx context.Context, rows []*row, atomically func(context.Context, func() error) error,
) (mayGrow bool, err error) {
	var before idState
	if in.ids != nil {
		before = in.ids.idState
	}
	explicit, err := in.assignIDs(ctx, rows)
	if err != nil {
		return false, err
	}
	var done tally
	switch native := in.isNative(rows); {
	case native && len(rows) == 1:
		done, err = in.sendNative(ctx, rows)
	case native:
		err = atomically(ctx, func() (err error) {
			done, err = in.sendNative(ctx, rows)
			return err
		})
	case len(rows) == 1:
		done, err = in.sendOne(ctx, rows[0])
	default:
		done, err = in.sendFresh(ctx, rows)
	}
	if in.ids != nil {
		in.accountIDs(rows, before, explicit, &done, err)
	}
	if err == nil {
		in.total.add(done, in.MaxWarnings)
	}
	return len(rows) > 1 || done.duplicates == 0 && done.affected == 1, err
}

// assignIDs generates the ids that the rows ask for, and returns the explicit ones.
func (in *inserter) assignIDs(ctx context.Context, rows []*row) (explicit []uint64, err error) {
	if in.ids == nil {
		return nil, nil
	}
	for _, r := range rows {
		if !r.asksID {
			explicit = append(explicit, positiveID(r.image[in.ids.column]))
		}
	}
	if err := in.ids.protect(ctx, explicit); err != nil {
		return nil, err
	}
	at := slices.Index(in.listed, in.ids.column)
	for _, r := range rows {
		if !r.asksID {
			in.ids.given(positiveID(r.image[in.ids.column]))
			continue
		}
		id, err := in.ids.generate(ctx, r.remaining)
		if err != nil {
			return nil, err
		}
		r.image[in.ids.column] = fmt.Append(nil, id)
		if !r.computed {
			r.values[at] = string(r.image[in.ids.column])
		}
	}
	return explicit, nil
}

// isEngineFault reports whether an error came from the storage engine, which by then has given the row its id.
func isEngineFault(err error) bool {
	return breaksConstraint(err) && !sqlerr.Is(err, mysql.ER_BAD_NULL_ERROR) && !dialect.IsCheckViolation(err)
}

// accountIDs updates the generator as MySQL would after this outcome of some rows.
func (in *inserter) accountIDs(rows []*row, before idState, explicit []uint64, done *tally, err error) {
	inserted := len(rows) > 1 || in.Replace || done.affected == 1 && done.written
	switch {
	case err != nil && (len(rows) > 1 || !rows[0].collided && !isEngineFault(err)):
		in.ids.idState = before // the rows will be repeated, or never got as far as an id
	case rows[0].gaveID: // the id is used up
	case err != nil || !inserted:
		in.ids.skipped(before, rows[0].asksID)
	default:
		in.ids.advance(explicit)
		if at := slices.IndexFunc(rows, asksID); at >= 0 {
			done.generatedID = positiveID(rows[at].image[in.ids.column])
		}
	}
}
