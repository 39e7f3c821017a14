package dml

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// changer makes the changes of one statement to one table.
type changer struct {
	*changed
	statement *change
	bench     bench
	// victims holds what the query says of each row. In a join a row may come up many times, so seen
	// has those that have.
	victims *rowQueue
	seen    map[[16]byte]struct{}
	// mayVanish says that the statement itself could change a row before its turn comes.
	mayVanish bool
	copied    copiedColumns
	total     *changeTally
}

type changeTally struct {
	matched, changed uint64
	tally
}

// Change carries out any UPDATE or DELETE. A query finds and locks the rows, and the bench computes
// what becomes of them.
func (w *Writer) Change(ctx context.Context, text syntax.Input) (Result, error) {
	notices, err := w.check(ctx, text)
	if err != nil {
		return Result{}, err
	}
	c := parseChange(text)
	refs := text.TableRefs(c.tables)
	tables, err := w.changedTables(c, refs)
	if err != nil {
		return Result{}, err
	}
	if w.Settings().Variable("sql_safe_updates") == "1" && !c.isSafe(tables[0], len(refs) > 1) {
		return Result{}, sqlerr.New(mysql.ER_UPDATE_WITHOUT_KEY_IN_SAFE_MODE,
			"You are using safe update mode and you tried to update a table without a WHERE that uses a KEY column. ")
	}
	var total changeTally
	query, changers := Query{SQL: c.querySQL(tables, refs), Ignore: c.ignore}, make([]*changer, len(tables))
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
			changed: t, statement: c, bench: bench{layout: t.layout}, victims: newRowQueue(w.Conns), total: &total,
		}
		defer changers[i].victims.Close()
		changers[i].mayVanish = slices.ContainsFunc(tables, func(other *changed) bool {
			return other != t && other.table == t.table || len(other.table.Children) > 0 || other.table.HasTriggers
		})
		query.Changed = append(query.Changed, t.table)
		if len(refs) > 1 || t.named != t.table && len(t.view.TableNames(t.view.From(0))) > 1 {
			changers[i].seen = map[[16]byte]struct{}{}
		}
	}
	err = w.Atomically(ctx, func() error {
		if slices.ContainsFunc(tables, func(t *changed) bool { return readsClock(t.table, text) }) {
			if err := w.StopClock(ctx); err != nil {
				return err
			}
		}
		return w.changeAll(ctx, query, changers)
	})
	if err != nil {
		return Result{}, err
	}
	total.respell(notices)
	ok := wire.OK{AffectedRows: total.changed}
	if !c.deletes {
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
			err, values = changers[i].note(values[:width]), values[width:]
		}
		return err
	})
	for i := 0; i < len(changers) && err == nil; i++ {
		err = changers[i].countCopies(ctx)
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

// note spools the table's part of one of the query's rows.
func (c *changer) note(values []types.Value) error {
	fields, absent := make(image, len(values)), true
	for i, v := range values {
		if i >= len(c.located) {
			part := c.lifted[i-len(c.located)]
			sql, err := valueLiteral(v, part.column)
			if err != nil {
				return err
			}
			fields[i] = []byte(sql)
			if part.column != nil && c.victims.Len() == 0 {
				if _, isColumn := c.text.ReferenceIn(part.Span); isColumn {
					c.copied.note(part.column, v.Type)
				}
			}
		} else if !v.Null {
			fields[i], absent = append([]byte{}, v.Bytes...), false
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
	return c.victims.Add(fields)
}

// lockVictims returns the rows that some of the spooled ones stand for, by the key of their identity.
func (c *changer) lockVictims(ctx context.Context, victims [][][]byte) (map[string][]image, error) {
	wanted := make([]image, len(victims))
	for i, fields := range victims {
		wanted[i] = make(image, c.width)
		for n, column := range c.located {
			wanted[i][column] = fields[n]
		}
	}
	return c.find(ctx, wanted)
}

// countCopies spools a joined row of a table without a key as often as the table has it.
func (c *changer) countCopies(ctx context.Context) error {
	if c.seen == nil || !c.keyless {
		return nil
	}
	distinct := *c.victims
	defer distinct.Close()
	*c.victims = *newRowQueue(c.Conns)
	for distinct.Len() > 0 {
		victims, err := distinct.Take(updateRows, batchBytes)
		if err != nil {
			return err
		}
		found, err := c.lockVictims(ctx, victims)
		for _, fields := range victims {
			for n := len(found[image(fields[:len(c.identity)]).key()]); n > 0 && err == nil; n-- {
				err = c.victims.Add(fields)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// victim is a locked row, with the values of the lifted parts for it.
type victim struct {
	image
	lifted [][]byte
	// after is set once the bench has computed it.
	after image
}

func (c *changer) run(ctx context.Context) error {
	defer c.bench.drop(ctx)
	for number := 1; c.victims.Len() > 0; {
		spooled, err := c.victims.Take(updateRows, batchBytes)
		if err != nil {
			return err
		}
		found, err := c.lockVictims(ctx, spooled)
		if err != nil {
			return err
		}
		var victims []victim
		for _, fields := range spooled {
			if key := image(fields[:len(c.identity)]).key(); len(found[key]) > 0 {
				victims, found[key] = append(victims, victim{image: found[key][0], lifted: fields[len(c.located):]}),
					found[key][1:]
			} else if !c.mayVanish {
				return fmt.Errorf("a locked row of %s was not found again by its key, so nothing was changed",
					c.table.Name)
			}
		}
		err = inSteps(len(victims), func(from, to int) (bool, error) {
			return c.step(ctx, victims[from:to], number+from)
		})
		if err != nil {
			return err
		}
		number += len(victims)
	}
	return nil
}

// step changes some rows, the first of which has the given number.
func (c *changer) step(ctx context.Context, victims []victim, number int) (smooth bool, err error) {
	if !c.statement.deletes {
		// A row is computed only once, even if its change is repeated.
		if first := slices.IndexFunc(victims, func(v victim) bool { return v.after == nil }); first >= 0 {
			if err := c.compute(ctx, victims[first:], number+first); err != nil {
				return false, err
			}
		}
	}
	changes := make([]rowChange, len(victims))
	for i, v := range victims {
		changes[i] = rowChange{v.image, v.after}
	}
	deleted, skipped, err := c.applyOrSkip(ctx, changes, c.statement.ignore)
	if err != nil {
		return false, err
	}
	c.total.warn(skipped, c.MaxWarnings)
	c.total.matched, c.total.changed = c.total.matched+uint64(len(changes)), c.total.changed+deleted
	for _, change := range changes {
		if change.after != nil && change.changes() && skipped.raised == 0 {
			c.total.changed++
		}
	}
	return skipped.raised == 0, nil
}

// compute has the bench make the assignments.
func (c *changer) compute(ctx context.Context, victims []victim, number int) error {
	var edits []rewrite.Edit
	for n, part := range c.lifted {
		value := string(victims[0].lifted[n])
		if slices.ContainsFunc(victims, func(v victim) bool { return string(v.lifted[n]) != value }) {
			value = "CASE " + benchRow + joined(consecutive(0, len(victims)), "", func(i int) string {
				return fmt.Sprintf(" WHEN %d THEN %s", i+1, victims[i].lifted[n])
			}) + " END"
		}
		edits = append(edits, rewrite.Edit{Span: part.Span, SQL: value})
	}
	edits = append(edits, c.requalified(c.statement.set, benchTable)...)
	sql := "UPDATE" + clientHint(c.text, "sql_safe_updates=0")
	if c.statement.ignore {
		sql += " IGNORE"
	}
	sql += " " + c.bench.benchName() + " SET " + joined(c.assignments, ", ", func(a assignment) string {
		return c.name(a.column) + " = " + rewrite.New(c.text.Text, edits...).Span(a.value)
	}) + " ORDER BY " + benchRow
	rows := make([]image, len(victims))
	for i, v := range victims {
		rows[i] = v.image
	}
	changes, warnings, err := c.bench.change(ctx, rows, sql, consecutive(number, len(rows)))
	if err != nil {
		return c.copied.translate(err)
	}
	for i := range victims {
		victims[i].after = changes[i].after
	}
	c.total.warn(warnings, c.MaxWarnings)
	return nil
}
