package dml

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// Source runs a plan's query. A row is valid only while emit runs.
type Source func(ctx context.Context, emit func(row []types.Value) error) error

// changer makes the changes of one statement to one table.
type changer struct {
	*tableWriter
	*rel.MutationTarget
	plan     *ChangePlan
	scratch  scratchTable
	triggers *rowTriggers
	// queue holds the query's values for each target row. A join may give a row many times, so seen has the hashes of
	// the rows that are queued already.
	queue  *rowQueue
	seen   rowSet
	copied copiedColumns
	// cycle is nil unless the statement deletes from a table to which its cascades come back.
	cycle *deleteCycle
	total *changeTally
}

type changeTally struct {
	matched, changed uint64
	warningList
}

// Change carries out any UPDATE or DELETE. Its source finds and locks the rows, and the scratch table computes their
// new values. The caller must make it atomic.
func (w *Writer) Change(ctx context.Context, plan *ChangePlan, source Source) (Result, error) {
	notices, err := plan.notices.get(ctx, w)
	if err != nil {
		return Result{}, err
	}
	var total changeTally
	changers := make([]*changer, len(plan.Targets))
	for i, t := range plan.Targets {
		tw := w.of(plan.layouts[i])
		changers[i] = &changer{
			tableWriter: tw, MutationTarget: t, plan: plan, scratch: scratchTable{tableWriter: tw},
			queue: newRowQueue(w.Conns), total: &total,
		}
		defer changers[i].queue.Close()
		if t.Table.HasTriggers && !plan.Ignore {
			changers[i].scratch.form = nullable
		}
		if plan.Joins {
			changers[i].seen = rowSet{}
		}
		tw.checkOption, err = tw.checkOptionOf(t.Views)
		if err != nil {
			return Result{}, err
		}
		verb := "UPDATE"
		if plan.Deletes {
			verb = "DELETE"
		}
		changers[i].triggers, err = tw.triggersFor(verb)
		if err != nil {
			return Result{}, err
		}
		if err := w.stopClockIf(ctx, readsClock(t.Table, w.Text, !plan.Deletes)); err != nil {
			return Result{}, err
		}
	}
	if plan.Cycle != nil && w.checksKeys() {
		changers[0].cycle = &deleteCycle{
			changer: changers[0], DeleteCycle: plan.Cycle, source: source, chosen: rowSet{}, skipped: rowSet{},
		}
	}
	err = w.changeAll(ctx, source, changers)
	if err == nil && total.matched == 0 && !plan.Deletes {
		err = w.validateLiterals(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	total.replaceTextWarnings(notices)
	ok := wire.OK{AffectedRows: total.changed}
	if !plan.Deletes {
		ok.Info = fmt.Sprintf("Rows matched: %d  Changed: %d  Warnings: %d", total.matched, total.changed, total.raised)
		if w.FoundRows {
			ok.AffectedRows = total.matched
		}
	}
	return total.result(ok), nil
}

// changeAll reads all rows before it changes any, since the query must not see the changes.
func (w *Writer) changeAll(ctx context.Context, source Source, changers []*changer) error {
	err := source(ctx, func(values []types.Value) (err error) {
		for i := 0; i < len(changers) && err == nil; i++ {
			width := len(changers[i].Fields) + len(changers[i].Inputs)
			err = changers[i].enqueue(values[:width])
			values = values[width:]
		}
		return err
	})
	for i := 0; i < len(changers) && err == nil; i++ {
		err = changers[i].requeueIdentical(ctx)
	}
	if err != nil {
		return err
	}
	return w.LendVariables(ctx, func() (err error) {
		for i := 0; i < len(changers) && err == nil; i++ {
			err = changers[i].run(ctx)
		}
		return err
	})
}

// enqueue queues this table's part of one of the query's rows.
func (c *changer) enqueue(values []types.Value) error {
	fields := c.fieldsOf(values)
	absent := !slices.ContainsFunc(fields, func(field []byte) bool { return field != nil })
	if absent && (c.Optional || !c.keyless) {
		return nil
	}
	for n, input := range c.Inputs {
		v := values[len(c.Fields)+n]
		sql, err := ValueLiteral(v, input.Column)
		if err != nil {
			return err
		}
		fields[len(c.Fields)+n] = []byte(sql)
		if input.IsColumn && c.queue.Len() == 0 && !c.Text.Mode.MariaDB {
			c.copied.record(input.Column, v.Type)
		}
	}
	if c.seen != nil && !c.seen.add(c.hashOf(fields)) {
		return nil
	}
	if c.cycle != nil && c.cycle.Watched != nil {
		c.cycle.chosen.add(c.hashOf(fields))
	}
	return c.queue.Add(fields)
}

// fieldsOf returns a copy of the fields among the query's values, with room for the inputs.
func (c *changer) fieldsOf(values []types.Value) image {
	fields := make(image, len(values))
	for i, v := range values[:len(c.Fields)] {
		if v.Null {
			continue
		}
		fields[i] = append([]byte{}, v.Bytes...)
		if v.Type.Kind == types.JSON {
			fields[i] = exactjson.Unwrap(fields[i])
		}
	}
	return fields
}

// rowSet has the hashes of some rows' identities.
type rowSet map[[16]byte]bool

// add reports whether the hash is new.
func (s rowSet) add(hash [16]byte) bool {
	isNew := !s[hash]
	s[hash] = true
	return isNew
}

func (c *changer) hashOf(queued [][]byte) [16]byte {
	sum := sha256.Sum256([]byte(c.imageOf(queued).pick(c.identity).key()))
	return [16]byte(sum[:])
}

// imageOf returns as much of a row as the query has given.
func (c *changer) imageOf(queued [][]byte) image {
	row := make(image, c.width)
	for n, column := range c.Fields {
		row[column] = queued[n]
	}
	return row
}

// requeueIdentical is for a join on a table without a key. It queues each row as many times as the table has it.
func (c *changer) requeueIdentical(ctx context.Context) error {
	if c.seen == nil || !c.keyless {
		return nil
	}
	distinct := *c.queue
	defer distinct.Close()
	*c.queue = *newRowQueue(c.Conns)
	for distinct.Len() > 0 {
		queued, err := distinct.Take(updateRows, batchBytes)
		if err != nil {
			return err
		}
		found, err := c.readAgain(ctx, images(queued, c.imageOf))
		for _, fields := range queued {
			for n := len(found[c.imageOf(fields).pick(c.identity).key()]); n > 0 && err == nil; n-- {
				err = c.queue.Add(fields)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// targetRow is a locked row that the statement changes, with SQL for each of its inputs.
type targetRow struct {
	rowChange
	inputs [][]byte
}

// nextRows returns the next batch of rows.
func (c *changer) nextRows(ctx context.Context, size int) (rows []targetRow, err error) {
	queued, err := c.queue.Take(size, batchBytes)
	var found map[string][]image
	if err == nil && !c.Complete {
		found, err = c.readAgain(ctx, images(queued, c.imageOf))
	}
	if err != nil {
		return nil, err
	}
	for _, fields := range queued {
		row := c.imageOf(fields)
		switch key := row.pick(c.identity).key(); {
		case c.Complete:
		case len(found[key]) > 0:
			row, found[key] = found[key][0], found[key][1:]
		case c.MayVanish:
			continue
		default:
			return nil, fmt.Errorf("a locked row of %s was not found again by its key, so nothing was changed",
				c.table.Name)
		}
		rows = append(rows, targetRow{rowChange{before: row}, fields[len(c.Fields):]})
	}
	return rows, nil
}

func (c *changer) run(ctx context.Context) (err error) {
	defer func() {
		c.scratch.drop(ctx, err)
		c.checkOption.drop(ctx, err)
		c.triggers.drop(ctx, err)
	}()
	size := updateRows
	if c.triggers != nil || c.table.HasTriggers || c.NeedsEngine != nil && !c.plan.Deletes {
		size = 1
	}
	calls := func(in rel.AssignmentInput) bool { return c.needsEngine(lex.Span(in.Tokens)) }
	if c.FunctionsReadTarget && c.queue.Len() > 1 && slices.ContainsFunc(c.Inputs, calls) {
		return errFunctionReadsTarget
	}
	if c.cycle != nil {
		return c.cycle.deleteAll(ctx)
	}
	if c.plan.Deletes && c.checksKeys() && isInCycle(c.Snapshot, c.table) {
		size = 1 // a row's cascades may delete or change the later ones
	}
	for number := 1; c.queue.Len() > 0; {
		rows, err := c.nextRows(ctx, size)
		if err != nil {
			return err
		}
		err = inShrinkingBatches(len(rows), func(from, to int) (bool, error) {
			return c.change(ctx, rows[from:to], number+from)
		})
		if err != nil {
			return err
		}
		number += len(rows)
	}
	return nil
}

// change changes some rows, the first of which has the given number.
func (c *changer) change(ctx context.Context, rows []targetRow, number int) (mayGrow bool, err error) {
	// A row is computed only once, even if its change is repeated.
	first := slices.IndexFunc(rows, func(row targetRow) bool { return row.after == nil })
	if !c.plan.Deletes && first >= 0 {
		if err := c.compute(ctx, rows[first:], number+first); err != nil {
			return false, err
		}
	}
	changes := make([]rowChange, len(rows))
	for i, row := range rows {
		changes[i] = row.rowChange
	}
	deleted, skipped, err := c.applyWithTriggers(ctx, c.triggers, changes, c.plan.Ignore, number, &c.total.warningList)
	if err != nil {
		return false, err
	}
	c.total.matched += uint64(len(changes))
	if skipped != nil {
		// MariaDB skips an update that breaks a key without a warning.
		if !c.Text.Mode.MariaDB || c.plan.Deletes || dialect.IsCheckViolation(skipped) {
			c.total.merge(ignored(skipped, number), c.MaxWarnings)
		}
		return false, nil
	}
	c.total.changed += deleted
	for _, change := range changes {
		if change.after != nil && change.changes() && !c.table.HasTriggers {
			c.total.changed++
		}
	}
	return true, nil
}

// compute makes the assignments in the scratch table.
func (c *changer) compute(ctx context.Context, rows []targetRow, number int) error {
	var assignments []assignment
	for _, a := range c.Assignments {
		assignments = append(assignments, assignment{a.Column, lex.Span(a.Value)})
	}
	c.scratch.defaulted = c.defaultedIn(assignments)
	scratch, edits := c.triggers.scratchFor(BeforeUpdate, &c.scratch, c.scratch.defaulted...), rewrite.New(c.Text.Text)
	for n, input := range c.Inputs {
		value := byScratchRow(scratch.alias(), rows, func(row targetRow) string { return string(row.inputs[n]) })
		edits.Replace(lex.Span(input.Tokens), value)
	}
	for _, reference := range c.References {
		edits.Replace(lex.Span(reference.Tokens), scratch.alias()+"."+c.name(reference.Column))
	}
	run := assignmentRun{
		scratch: scratch, rows: images(rows, func(row targetRow) image { return row.before }),
		numbers: consecutive(number, len(rows)), ignore: c.plan.Ignore, assignments: assignments, edits: edits.Edits(),
		statement: func(assignments string) string { return scratch.updateSQL(assignments, c.plan.Ignore) },
	}
	changes, warnings, err := run.compute(ctx)
	if err != nil {
		return c.copied.translate(err)
	}
	for i := range rows {
		rows[i].after = changes[i].after
	}
	c.total.merge(warnings, c.MaxWarnings)
	return nil
}
