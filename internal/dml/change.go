package dml

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// changer makes the changes of one statement to one table.
type changer struct {
	*changedTable
	statement *change
	scratch   scratchTable
	// queue holds the query's values for each target row. A join may give a row many times, so seen has the hashes of
	// the rows that are queued already.
	queue *rowQueue
	seen  map[[16]byte]struct{}
	// mayVanish says that the statement itself could change or delete a row before it reaches that row.
	mayVanish bool
	copied    copiedColumns
	total     *changeTally
}

type changeTally struct {
	matched, changed uint64
	tally
}

// Change carries out any UPDATE or DELETE. A query finds and locks the rows, and the scratch table computes their new
// values.
func (w *Writer) Change(ctx context.Context, text syntax.Input) (Result, error) {
	textWarnings, err := w.validate(ctx, text)
	if err != nil {
		return Result{}, err
	}
	c := parseChange(text)
	refs := text.TableRefs(c.From)
	tables, err := w.changedTables(c, refs)
	if err == nil {
		err = w.checkSafe(ctx, c)
	}
	if err == nil {
		err = w.orderAssignments(ctx, c, tables, refs)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].lift(refs)
	}
	if err != nil {
		return Result{}, err
	}
	var total changeTally
	query := Query{SQL: c.querySQL(tables, refs), Ignore: c.Ignore}
	changers := make([]*changer, len(tables))
	place := 0
	for i, t := range tables {
		place += len(t.located)
		for _, part := range t.lifted {
			if takesText(part.column) {
				query.AsText = append(query.AsText, place)
			}
			place++
		}
		changers[i] = &changer{
			changedTable: t, statement: c, scratch: scratchTable{tableWriter: t.tableWriter},
			queue: newRowQueue(w.Conns), total: &total,
		}
		defer changers[i].queue.Close()
		changers[i].mayVanish = slices.ContainsFunc(tables, func(other *changedTable) bool {
			return other != t && other.table == t.table || len(other.table.Children) > 0 || other.table.HasTriggers
		})
		query.Changed = append(query.Changed, t.table)
		if len(refs) > 1 || t.isJoinView() {
			changers[i].seen = map[[16]byte]struct{}{}
		}
	}
	err = w.Atomically(ctx, func() error {
		if slices.ContainsFunc(tables, func(t *changedTable) bool { return readsClock(t.table, text) }) {
			if err := w.StopClock(ctx); err != nil {
				return err
			}
		}
		return w.changeAll(ctx, query, changers)
	})
	if err != nil {
		return Result{}, err
	}
	total.replaceTextWarnings(textWarnings)
	ok := wire.OK{AffectedRows: total.changed}
	if !c.Deletes {
		ok.Info = fmt.Sprintf("Rows matched: %d  Changed: %d  Warnings: %d", total.matched, total.changed, total.raised)
		if w.FoundRows {
			ok.AffectedRows = total.matched
		}
	}
	return total.result(ok), nil
}

func (w *Writer) changeAll(ctx context.Context, query Query, changers []*changer) error {
	err := w.Query(ctx, query, func(values []types.Value) (err error) {
		for i := 0; i < len(changers) && err == nil; i++ {
			width := len(changers[i].located) + len(changers[i].lifted)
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
	fields, absent := make(image, len(values)), true
	for i, v := range values {
		if i >= len(c.located) {
			part := c.lifted[i-len(c.located)]
			sql, err := valueLiteral(v, part.column)
			if err != nil {
				return err
			}
			fields[i] = []byte(sql)
			if part.column != nil && c.queue.Len() == 0 {
				if _, isColumn := c.text.ReferenceIn(part.Span); isColumn && !c.text.Mode.MariaDB {
					c.copied.record(part.column, v.Type)
				}
			}
		} else if !v.Null {
			fields[i] = append([]byte{}, v.Bytes...)
			absent = false
			if v.Type.Kind == types.JSON {
				fields[i] = exactjson.Unwrap(fields[i])
			}
		}
	}
	if absent && (c.ref.Optional || !c.keyless) {
		return nil
	}
	if c.seen != nil {
		sum := sha256.Sum256([]byte(fields[:len(c.identity)].key()))
		if _, seen := c.seen[[16]byte(sum[:])]; seen {
			return nil
		}
		c.seen[[16]byte(sum[:])] = struct{}{}
	}
	return c.queue.Add(fields)
}

// lockTargets locks and reads some of the queued rows, and returns them by the key of their identity.
func (c *changer) lockTargets(ctx context.Context, targets [][][]byte) (map[string][]image, error) {
	wanted := make([]image, len(targets))
	for i, fields := range targets {
		wanted[i] = make(image, c.width)
		for n, column := range c.located {
			wanted[i][column] = fields[n]
		}
	}
	return c.find(ctx, wanted)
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
		targets, err := distinct.Take(updateRows, batchBytes)
		if err != nil {
			return err
		}
		found, err := c.lockTargets(ctx, targets)
		for _, fields := range targets {
			for n := len(found[image(fields[:len(c.identity)]).key()]); n > 0 && err == nil; n-- {
				err = c.queue.Add(fields)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// targetRow is a locked row that the statement changes, with its values of the lifted parts.
type targetRow struct {
	image
	lifted [][]byte
	// after is set once the scratch table has computed it.
	after image
}

func (c *changer) run(ctx context.Context) error {
	defer c.scratch.drop(ctx)
	size := updateRows
	if !c.statement.Deletes && c.functionReads(c.table) {
		size = 1
		calls := func(part lifted) bool { return strings.Contains(c.text.Source(part.Span), "(") }
		if c.queue.Len() > 1 && slices.ContainsFunc(c.lifted, calls) {
			return errFunctionReadsTarget
		}
	}
	for number := 1; c.queue.Len() > 0; {
		queued, err := c.queue.Take(size, batchBytes)
		if err != nil {
			return err
		}
		found, err := c.lockTargets(ctx, queued)
		if err != nil {
			return err
		}
		var targets []targetRow
		for _, fields := range queued {
			if key := image(fields[:len(c.identity)]).key(); len(found[key]) > 0 {
				targets = append(targets, targetRow{image: found[key][0], lifted: fields[len(c.located):]})
				found[key] = found[key][1:]
			} else if !c.mayVanish {
				return fmt.Errorf("a locked row of %s was not found again by its key, so nothing was changed",
					c.table.Name)
			}
		}
		err = inSteps(len(targets), func(from, to int) (bool, error) {
			return c.step(ctx, targets[from:to], number+from)
		})
		if err != nil {
			return err
		}
		number += len(targets)
	}
	return nil
}

// step changes some rows, the first of which has the given number.
func (c *changer) step(ctx context.Context, targets []targetRow, number int) (mayGrow bool, err error) {
	if !c.statement.Deletes {
		// A row is computed only once, even if its change is repeated.
		if first := slices.IndexFunc(targets, func(v targetRow) bool { return v.after == nil }); first >= 0 {
			if err := c.compute(ctx, targets[first:], number+first); err != nil {
				return false, err
			}
		}
	}
	changes := make([]rowChange, len(targets))
	for i, v := range targets {
		changes[i] = rowChange{v.image, v.after}
	}
	deleted, skipped, err := c.applyOrSkip(ctx, changes, c.statement.Ignore)
	if err != nil {
		return false, err
	}
	// MariaDB skips an update that breaks a key without a warning.
	if !c.text.Mode.MariaDB || c.statement.Deletes || skipped.raised == 0 ||
		dialect.IsCheckViolation(sqlerr.New(skipped.list[0].Code, "")) {
		c.total.warn(skipped, c.MaxWarnings)
	}
	c.total.matched += uint64(len(changes))
	c.total.changed += deleted
	for _, change := range changes {
		if change.after != nil && change.changes() && skipped.raised == 0 {
			c.total.changed++
		}
	}
	return skipped.raised == 0, nil
}

// compute makes the assignments in the scratch table.
func (c *changer) compute(ctx context.Context, targets []targetRow, number int) error {
	edits := rewrite.New(c.text.Text)
	for n, part := range c.lifted {
		value := string(targets[0].lifted[n])
		if slices.ContainsFunc(targets, func(v targetRow) bool { return string(v.lifted[n]) != value }) {
			branch := func(i int) string { return fmt.Sprintf(" WHEN %d THEN %s", i+1, targets[i].lifted[n]) }
			value = "CASE " + scratchRow + joined(consecutive(0, len(targets)), "", branch) + " END"
		}
		edits.Replace(part.Span, value)
	}
	c.requalify(edits, c.statement.Set, scratchName)
	sql := "UPDATE" + clientHint(c.text, "sql_safe_updates=0")
	if c.statement.Ignore {
		sql += " IGNORE"
	}
	assignments := joined(c.assignments, ", ", func(a assignment) string {
		return c.name(a.column) + " = " + edits.Span(a.value)
	})
	sql += " " + c.scratch.sqlName() + " SET " + assignments + " ORDER BY " + scratchRow
	rows := make([]image, len(targets))
	for i, v := range targets {
		rows[i] = v.image
	}
	changes, warnings, err := c.scratch.change(ctx, rows, sql, consecutive(number, len(rows)))
	if err != nil {
		return c.copied.translate(err)
	}
	for i := range targets {
		targets[i].after = changes[i].after
	}
	c.total.warn(warnings, c.MaxWarnings)
	return nil
}
