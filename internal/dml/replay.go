package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/binlog/replay"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// replayer makes the changes of one rows event. It fires no trigger, since the log has what the triggers did.
type replayer struct {
	*tableWriter
	scratch scratchTable
}

// Replay makes a change from a binary log. The settings must have its foreign_key_checks, and the caller must make it
// atomic.
func (w *Writer) Replay(ctx context.Context, table *schema.Table, change replay.Change) (err error) {
	if table.HasTriggers || table.Opaque != "" {
		return w.replayOnSingleTables(ctx, table, change)
	}
	rows, err := change.Rows(table)
	if err != nil {
		return err
	}
	tw := w.of(newLayout(table))
	r := &replayer{tableWriter: tw, scratch: scratchTable{tableWriter: tw, form: nullable}}
	defer func() { r.scratch.drop(ctx, err) }()
	if len(rows) > 0 && rows[0].Before == nil {
		// A minimal image lacks the columns that got their defaults, which may be the implicit ones of their types.
		r.scratch.defaulted = slices.DeleteFunc(slices.Clone(table.StoredColumns()), func(column int) bool {
			return rows[0].After[column] != ""
		})
	}
	for some := range slices.Chunk(rows, updateRows) {
		err := inShrinkingBatches(len(some), func(from, to int) (bool, error) {
			return true, r.undoably(ctx, func() error { return r.replay(ctx, some[from:to]) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replayOnSingleTables passes the event on, because no other statement keeps a node from firing its triggers. The
// connection must have had a [replay.Format].
func (w *Writer) replayOnSingleTables(ctx context.Context, table *schema.Table, change replay.Change) error {
	if table.Placement != schema.Single || w.Snapshot.HasSpanningKeys(table) {
		return cmp.Or(w.relative(table).checkTriggers(), error(sqlerr.Unsupported("BINLOG for %s", table.Name)))
	}
	_, err := w.exec(ctx, shards.SingleTables, change.SQL())
	if sqlerr.Is(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR) {
		return sqlerr.Unsupported("BINLOG for %s, unless Shoal's account on the home node has BINLOG_ADMIN", table.Name)
	}
	w.Conns.MarkWritten(shards.SingleTables)
	// The event has left its own time on the connection.
	_, restoring := w.exec(ctx, shards.SingleTables,
		"SET timestamp = "+cmp.Or(w.Settings().Variable("timestamp"), "DEFAULT"))
	return cmp.Or(err, restoring)
}

func (r *replayer) replay(ctx context.Context, rows []replay.Row) error {
	changes := make([]rowChange, len(rows))
	if rows[0].Before != nil {
		if err := r.find(ctx, rows, changes); err != nil {
			return err
		}
	}
	if rows[0].After != nil {
		if err := r.computeAfter(ctx, rows, changes); err != nil {
			return err
		}
	}
	if rows[0].Before == nil {
		return r.enforcing(r.checksKeys() && r.Snapshot.HasSpanningParent(r.table)).add(ctx, changes)
	}
	_, err := r.apply(ctx, changes)
	return err
}

// find locks the rows that are to be changed. As in MySQL, only their identity must be as the log has it.
func (r *replayer) find(ctx context.Context, rows []replay.Row, changes []rowChange) error {
	values := make([][]string, len(rows))
	for i, row := range rows {
		values[i] = row.Before
	}
	lacksSome := slices.ContainsFunc(r.table.StoredColumns(), func(column int) bool { return values[0][column] == "" })
	isUnknown := func(column int) bool {
		if r.table.Columns[column].Generated {
			return lacksSome
		}
		return values[0][column] == ""
	}
	if slices.ContainsFunc(r.identity, isUnknown) {
		return sqlerr.Unsupported("BINLOG with row images that lack columns of the key of %s", r.table.Name)
	}
	wanted, err := r.compute(ctx, values, "NULL")
	if err != nil {
		return err
	}
	found := map[string][]image{}
	if slices.ContainsFunc(r.table.ShardKey, isUnknown) {
		err = r.readFrom(ctx, slices.Repeat([][]image{wanted}, len(r.Snapshot.Nodes)), found)
	} else {
		found, err = r.readAgain(ctx, wanted)
	}
	if err != nil {
		return err
	}
	for i, row := range wanted {
		key := row.pick(r.identity).key()
		switch {
		case len(found[key]) > 0:
			changes[i].before, found[key] = found[key][0], found[key][1:]
		case len(rows) > 1:
			return tooManyRows(i) // an earlier change may make this row
		default:
			return sqlerr.New(mysql.ER_KEY_NOT_FOUND, "Can't find record in '%s'", r.table.Table)
		}
	}
	return nil
}

// computeAfter gives the changes their new rows. A column that the log lacks keeps its value, or gets its default.
func (r *replayer) computeAfter(ctx context.Context, rows []replay.Row, changes []rowChange) error {
	values := make([][]string, len(rows))
	for i, row := range rows {
		values[i] = slices.Clone(row.After)
		for _, column := range r.table.StoredColumns() {
			if values[i][column] == "" && changes[i].before != nil {
				values[i][column] = r.literal(changes[i].before, column)
			}
		}
	}
	computed, err := r.compute(ctx, values, "DEFAULT")
	if err != nil {
		return err
	}
	for i := range changes {
		changes[i].after = computed[i]
	}
	return r.checkGenerated(ctx, values)
}

// compute returns the images of rows that are given as SQL. absent stands in for the columns without any.
func (r *replayer) compute(ctx context.Context, values [][]string, absent string) ([]image, error) {
	columns, number := r.table.StoredColumns(), 0
	list := joined(values, "),(", func(row []string) string {
		number++
		literals := joined(columns, ",", func(column int) string { return cmp.Or(row[column], absent) })
		return fmt.Sprint(number, ",", literals)
	})
	sql := fmt.Sprintf("INSERT%s INTO %s (%s, %s) VALUES (%s)",
		r.hint(), r.scratch.sqlName(), scratchRow, r.names(columns), list)
	computed, warnings, err := r.scratch.compute(ctx, nil, sql, consecutive(1, len(values)))
	if err != nil {
		return nil, err
	}
	// The types agree, so this is a TEXT or BLOB of another size or character set.
	for _, w := range warnings.list {
		isLarge := func(c schema.Column) bool {
			return c.Large && !c.Generated && strings.Contains(w.Message, "column '"+c.Name+"'")
		}
		if slices.ContainsFunc(r.table.Columns, isLarge) {
			return nil, sqlerr.Unsupported("BINLOG with a value that %s cannot hold: %s", r.table.Name, w.Message)
		}
	}
	return computed, nil
}

// checkGenerated compares the generated columns in the scratch table with the log's, since the session's variables can
// make them differ.
func (r *replayer) checkGenerated(ctx context.Context, values [][]string) error {
	for column, c := range r.table.Columns {
		if !mayDependOnSession(c) || values[0][column] == "" {
			continue
		}
		logged := byScratchRow(r.scratch.alias(), values, func(row []string) string { return row[column] })
		differing, err := r.fetch(ctx, shards.SingleTables, fmt.Sprintf("SELECT%s 1 FROM %s WHERE NOT (%s <=> %s)%s",
			r.hint(), r.scratch.sqlName(), r.name(column), logged, withoutView))
		if err != nil {
			return err
		}
		if len(differing) > 0 {
			return sqlerr.Unsupported("BINLOG with another time_zone or other settings than those with which "+
				"the generated column %s of %s was computed", c.Name, r.table.Name)
		}
	}
	return nil
}

// mayDependOnSession reports whether variables can change a generated column. All but the time zone affect only
// quotients, week numbers, names of months and encrypted strings.
func mayDependOnSession(c schema.Column) bool {
	kinds := []types.Kind{types.Int, types.Uint, types.Numeric, types.Double, types.String}
	return c.UsesTimeZone || c.Generated && !c.Virtual && slices.Contains(kinds, c.Type.Kind)
}

// add inserts the new rows of some changes, with their entries, while their parents are locked.
func (tw *tableWriter) add(ctx context.Context, changes []rowChange) error {
	rows := images(changes, afterOf)
	locked, err := tw.lockParentsOf(ctx, rows)
	if err != nil {
		return err
	}
	_, err = tw.withNewIDs(ctx, changes, func() (uint64, error) {
		r := tw.newRound()
		insert := func() error { return tw.insert(ctx, tw.writeStep(r, inOrder), rows, "") }
		if err := tw.withEntries(ctx, r, changes, insert); err != nil {
			return 0, err
		}
		return 0, r.run(ctx)
	})
	if err != nil {
		return err
	}
	return tw.confirmLocks(ctx, locked)
}

// lockParentsOf returns the nodes that hold the locks on the parents of new rows, if Shoal enforces their keys.
func (tw *tableWriter) lockParentsOf(ctx context.Context, rows []image) ([]int, error) {
	if !tw.enforcesKeys {
		return nil, nil
	}
	var references []*reference
	keys, own := tw.orderedParents(), tw.newOwnParents()
	for i, image := range rows {
		added := &row{image: image}
		for _, key := range keys {
			ref, err := tw.referenceOf(ctx, key, image, i)
			if err != nil {
				return nil, err
			}
			if ref != nil {
				ref.found, references = own.has(ref, added), append(references, ref)
			}
		}
		own.add(added)
	}
	locked, err := tw.lockParents(ctx, references)
	if at := slices.IndexFunc(references, isOrphan); at >= 0 && err == nil {
		err = errNoParent(references[at].key, tw.table)
	}
	return locked, err
}
