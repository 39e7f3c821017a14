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
)

// inserter adds the rows of one statement to its table.
type inserter struct {
	*Insert
	*target
	bench bench
	// ids is nil unless the table's ids are Shoal's to generate.
	ids *ids
	// listed has the columns in the order of a row's values. The last added of them are not the client's.
	listed []int
	added  int
	// many says that MySQL would treat the statement as one of several rows.
	many bool
	// keys lists the columns without which a row cannot be placed. If onBench is set, even those are
	// not enough, and the bench computes every row.
	keys    []int
	onBench bool
	upsert  *upsert
	total   tally
}

// tally is what some rows came to.
type tally struct {
	rows, affected, duplicates uint64
	// written says that a row was added or changed, in a table with ids. lastID is the last row's.
	written             bool
	lastID, generatedID uint64
	notes
}

func (t *tally) add(more tally, maxWarnings int) {
	t.rows, t.affected, t.duplicates = t.rows+more.rows, t.affected+more.affected, t.duplicates+more.duplicates
	t.written, t.lastID, t.generatedID = t.written || more.written, more.lastID, cmp.Or(t.generatedID, more.generatedID)
	t.warn(more.notes, maxWarnings)
}

func (t *tally) warn(more notes, maxWarnings int) {
	more.keep(maxWarnings)
	t.notes.add(more)
	t.list = t.list[:min(len(t.list), maxWarnings)]
}

// Insert carries out an INSERT or REPLACE that is not for the home node alone.
func (w *Writer) Insert(ctx context.Context, ins *Insert) (Result, error) {
	if err := ins.parseBody(); err != nil {
		return Result{}, cmp.Or(w.Conns.Validate(ctx, ins.text.SQL), err)
	}
	result, err := w.tryInsert(ctx, ins, false)
	if NeedsHome(err) {
		result, err = w.tryInsert(ctx, ins, true)
	} else if sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
		err = cmp.Or(w.Conns.Validate(ctx, ins.text.SQL), err) // whose message quotes the client's text
	}
	return result, err
}

// tryInsert makes one attempt at the statement. With onBench, the home node evaluates all its expressions.
func (w *Writer) tryInsert(ctx context.Context, ins *Insert, onBench bool) (Result, error) {
	in, err := w.newInserter(ins)
	if err != nil {
		return Result{}, cmp.Or(w.Conns.Validate(ctx, ins.text.SQL), err)
	}
	in.onBench = in.onBench || onBench
	if in.ids != nil {
		defer in.ids.finish()
	}
	if err := in.run(ctx); err != nil {
		return Result{GeneratedID: in.total.generatedID}, err // which MySQL keeps too
	}
	total := in.total
	ok := wire.OK{AffectedRows: total.affected, LastInsertID: total.generatedID}
	if total.generatedID == 0 && total.written && (isEmpty(ins.query) || in.upsert == nil) {
		ok.LastInsertID = total.lastID
	}
	if in.many {
		ok.Info = fmt.Sprintf("Records: %d  Duplicates: %d  Warnings: %d", total.rows, total.duplicates, total.raised)
	}
	result := total.result(ok)
	result.GeneratedID = total.generatedID
	return result, nil
}

func (w *Writer) newInserter(ins *Insert) (*inserter, error) {
	named := w.Snapshot.Table(ins.Target)
	if named == nil {
		return nil, errInsertForm
	}
	column := 0
	if len(ins.columnNames) > 0 {
		column = max(named.Column(ins.columnNames[0].Name), 0)
	}
	t, err := w.insertTarget(ins, named, column)
	if err != nil {
		return nil, err
	}
	listed, err := ins.columnsOf(t)
	if err != nil {
		return nil, err
	}
	in := t.newInserter(ins, listed)
	in.onBench = in.onBench || in.needsOneEvaluation()
	in.upsert, err = in.newUpsert()
	return in, err
}

// insertTarget is like [Writer.target], but leaves a view of single tables to the home node.
func (w *Writer) insertTarget(ins *Insert, named *schema.Table, column int) (*target, error) {
	if spread, _ := IsSpread(w.Snapshot, named.Name); !spread && named.View != "" {
		table := *named
		table.View, named = "", &table
	}
	return w.target(ins.text, named, ins.Target.Table, column)
}

func (t *target) newInserter(ins *Insert, listed []int) *inserter {
	in := &inserter{
		Insert: ins, target: t, bench: bench{layout: t.layout, newRows: true}, ids: t.newIDs(t.table, len(ins.values)),
		listed: listed,
		many:   len(ins.values) != 1, keys: slices.Clone(t.table.ShardKey),
	}
	if in.ids != nil {
		in.keys = append(in.keys, in.ids.column)
		if !slices.Contains(listed, in.ids.column) {
			in.listed, in.added = append(in.listed, in.ids.column), 1
		}
	}
	for _, index := range t.indexes {
		for _, part := range index.Parts {
			in.keys, in.onBench = append(in.keys, part.Column), in.onBench || !isWhole(part)
		}
	}
	return in
}

func (in *inserter) run(ctx context.Context) error {
	text := in.text
	reads := !isEmpty(in.query) || text.HasQuery(in.body())
	if !reads {
		if done, err := in.tryOneNode(ctx, in.valueRows(nil)); done {
			return err
		}
	}
	// Only some of the nodes' SQL, if any, will have the query and the assignments as they were written.
	if reads || in.upsert != nil {
		notices, err := in.check(ctx, text)
		if err != nil {
			return err
		}
		defer in.total.respell(notices)
	}
	return in.Atomically(ctx, func() error {
		defer in.bench.drop(ctx)
		// A sharded table's lone row is computed in one place.
		if (in.many || reads || in.upsert != nil || in.table.Placement != schema.Sharded) &&
			readsClock(in.table, text) {
			if err := in.StopClock(ctx); err != nil {
				return err
			}
		}
		if err := in.upsert.prepare(ctx); err != nil {
			return err
		}
		if !isEmpty(in.query) {
			return in.addSelected(ctx)
		}
		edits, err := in.evaluateSubqueries(ctx, slices.Concat(in.values...))
		if err != nil {
			return err
		}
		return in.LendVariables(ctx, func() error { return in.add(ctx, in.valueRows(edits)) })
	})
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
		owned, err := byOwner(ctx, in.layout, rows, imageOf)
		if err != nil || !slices.ContainsFunc(owned, func(part []*row) bool { return len(part) == len(rows) }) {
			return err != nil, err
		}
	}
	_, err = in.step(ctx, rows, func(_ context.Context, f func() error) error { return f() })
	in.bare = shards.IsLost(err)
	// How far the ids went before a failure is found out by doing it again.
	return err == nil || len(rows) == 1 || in.ids == nil || !isRowFault(err), err
}

// add stores the statement's next rows.
func (in *inserter) add(ctx context.Context, rows []*row) error {
	if in.table.Placement == schema.Single {
		return in.addAtHome(ctx, rows)
	}
	for len(rows) > 0 {
		batch := rows[:batchLength(rows)]
		err := inSteps(len(batch), func(from, to int) (bool, error) {
			if err := in.settle(ctx, batch[from:to]); err != nil {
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

// step stores rows whose keys are known, and reports whether they met no duplicate that Shoal had to
// see to. atomically must undo what a failure of several rows leaves behind.
func (in *inserter) step(
	ctx context.Context, rows []*row, atomically func(context.Context, func() error) error,
) (smooth bool, err error) {
	var before idState
	if in.ids != nil {
		before = in.ids.idState
	}
	explicit, err := in.giveIDs(ctx, rows)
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
		in.settleIDs(rows, before, explicit, &done, err)
	}
	if err == nil {
		in.total.add(done, in.MaxWarnings)
	}
	return len(rows) > 1 || done.duplicates == 0 && done.affected == 1, err
}

// giveIDs generates the ids that the rows ask for, and returns the others.
func (in *inserter) giveIDs(ctx context.Context, rows []*row) (explicit []uint64, err error) {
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
		if !r.stored {
			r.values[at] = string(r.image[in.ids.column])
		}
	}
	return explicit, nil
}

// isEngineFault reports whether an error came from the storage engine, which by then has given the row its id.
func isEngineFault(err error) bool {
	return breaksConstraint(err) && !sqlerr.Is(err, mysql.ER_BAD_NULL_ERROR) && !dialect.IsCheckViolation(err)
}

// settleIDs leaves the ids as the outcome of some rows would leave MySQL's.
func (in *inserter) settleIDs(rows []*row, before idState, explicit []uint64, done *tally, err error) {
	inserted := len(rows) > 1 || in.replace || done.affected == 1 && done.written
	switch {
	case err != nil && (len(rows) > 1 || !rows[0].collided && !isEngineFault(err)):
		in.ids.idState = before // the rows will be repeated, or never got as far as an id
	case rows[0].gaveID: // the id is used up
	case err != nil || !inserted:
		in.ids.skipped(before, rows[0].asksID)
	default:
		in.ids.pass(explicit)
		if at := slices.IndexFunc(rows, asksID); at >= 0 {
			done.generatedID = positiveID(rows[at].image[in.ids.column])
		}
	}
}
