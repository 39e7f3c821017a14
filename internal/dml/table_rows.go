package dml

import (
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
)

// The methods in this file add the requests that lock, insert, update and delete images to a round.

// updateRows bounds the rows of one UPDATE, whose CASE takes time quadratic in their number.
const updateRows = 200

// lockOn asks a node to read its own rows that meet a condition, for update.
func (tw *tableWriter) lockOn(s *step, node int, from, condition string) *request {
	if tw.Snapshot.Moving && tw.table.Placement == schema.Sharded {
		condition = "(" + condition + ") AND " + tw.owned(node)
	}
	return s.add(node, "SELECT"+tw.hint()+" "+tw.outputs()+" FROM "+from+" WHERE "+condition+" FOR UPDATE")
}

// readAgain returns rows that are locked, given their identity and shard key, by the [image.key] of their identity.
func (tw *tableWriter) readAgain(ctx context.Context, wanted []image) (map[string][]image, error) {
	owned, err := byOwner(ctx, tw, wanted, itself)
	if err != nil {
		return nil, err
	}
	found := make(map[string][]image, len(wanted))
	if err := tw.readFrom(ctx, owned, found); err != nil || !tw.mayBeMovedByParents() {
		return found, err
	}
	missing := slices.DeleteFunc(slices.Clone(wanted), func(row image) bool {
		return found[row.pick(tw.identity).key()] != nil
	})
	return found, tw.readFrom(ctx, slices.Repeat([][]image{missing}, len(owned)), found)
}

// mayBeMovedByParents reports whether a foreign key's action can take a row to another node and keep its identity.
func (l *layout) mayBeMovedByParents() bool {
	return slices.ContainsFunc(l.table.Parents, func(key schema.ForeignKey) bool {
		changes := key.OnDelete == schema.SetNull || key.OnUpdate != schema.Restrict
		return changes && slices.ContainsFunc(key.Columns, func(column int) bool {
			return slices.Contains(l.table.ShardKey, column) && !slices.Contains(l.identity, column)
		})
	})
}

// readFrom asks each node for some rows, and adds those that it has to found.
func (tw *tableWriter) readFrom(ctx context.Context, owned [][]image, found map[string][]image) error {
	r := tw.newRound()
	s := r.step(tw.operator(readRows), inParallel)
	for node, rows := range owned {
		if len(rows) > 0 {
			tw.lockOn(s, node, tw.byIdentity(), tw.matchingAny(rows))
		}
	}
	err := r.run(ctx)
	for _, q := range s.requests {
		for _, row := range q.rows() {
			key := row.pick(tw.identity).key()
			found[key] = append(found[key], row)
		}
	}
	return err
}

// writeStep adds a step that changes the table.
func (tw *tableWriter) writeStep(r *round, order fanOut) *step {
	if tw.table.Placement == schema.Broadcast {
		order = toAllCopies
	}
	s := r.step(tw.operator(writeRows), order)
	s.writesRows = true
	return s
}

// byOwner groups items by the node that each one's row belongs on.
func byOwner[T any](ctx context.Context, tw *tableWriter, items []T, row func(T) image) ([][]T, error) {
	owned := make([][]T, len(tw.Snapshot.Nodes))
	for _, item := range items {
		node, err := tw.owner(ctx, row(item))
		if err != nil {
			return nil, err
		}
		owned[node] = append(owned[node], item)
	}
	return owned, nil
}

// toOwners calls add with the items of each node, in runs that are small enough for one statement.
func toOwners[T any](
	ctx context.Context, tw *tableWriter, items []T, limit int, row func(T) image, add func(node int, items []T),
) error {
	owned, err := byOwner(ctx, tw, items, row)
	for node := range owned {
		for _, run := range batches(owned[node], limit, row) {
			add(node, run)
		}
	}
	return err
}

// batches cuts items into runs that are small enough for one statement.
func batches[T any](items []T, limit int, row func(T) image) (runs [][]T) {
	start, size := 0, 0
	for i, item := range items {
		for _, field := range row(item) {
			size += len(field)
		}
		if i+1-start == limit || size >= batchBytes || i+1 == len(items) {
			runs = append(runs, items[start:i+1])
			start, size = i+1, 0
		}
	}
	return runs
}

func itself(row image) image { return row }

func images[T any](items []T, row func(T) image) []image {
	rows := make([]image, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

// insert stores rows. tail ends the statement.
func (tw *tableWriter) insert(ctx context.Context, s *step, rows []image, tail string) error {
	if err := tw.checkStorable(rows); err != nil {
		return err
	}
	columns := tw.table.StoredColumns()
	return toOwners(ctx, tw, rows, batchRows, itself, func(node int, rows []image) {
		values := joined(rows, "),(", func(row image) string { return tw.literals(row, columns) })
		sql := "INSERT" + tw.hint() + " INTO " + tw.tableName() + " (" + tw.names(columns) + ") VALUES (" + values + ")"
		tw.evictsFor(s.add(node, sql+tail), rows)
	})
}

// remove deletes rows.
func (tw *tableWriter) remove(ctx context.Context, s *step, rows []image) error {
	limit := batchRows
	if tw.keyless {
		limit = 1
	}
	return toOwners(ctx, tw, rows, limit, itself, func(node int, rows []image) {
		switch head := "DELETE" + tw.hint(); {
		case tw.keyless:
			s.add(node, head+" FROM "+tw.tableName()+" WHERE "+tw.matching(rows[0])+" LIMIT 1")
		case len(rows) == 1:
			s.add(node, head+" FROM "+tw.tableName()+" WHERE "+tw.matching(rows[0]))
		default: // only the multiple-table form takes an index hint
			s.add(node, head+" "+tw.tableName()+" FROM "+tw.byIdentity()+" WHERE "+tw.matchingAny(rows))
		}
	})
}

// update changes rows that stay on their nodes, in order.
func (tw *tableWriter) update(ctx context.Context, s *step, changes []rowChange) error {
	var columns, identity []int
	for _, column := range tw.table.StoredColumns() {
		changed := slices.ContainsFunc(changes, func(c rowChange) bool {
			return !sameField(c.before[column], c.after[column])
		})
		if changed && slices.Contains(tw.identity, column) {
			identity = append(identity, column)
		} else if changed || tw.table.Columns[column].OnUpdateNow {
			columns = append(columns, column)
		}
	}
	// An assignment sees those before it, so only the last may change what tells the rows apart.
	limit := updateRows
	columns = append(columns, identity...)
	if tw.keyless || len(identity) > 1 {
		limit = 1
	} else if len(columns) == 0 {
		columns = tw.table.StoredColumns()[:1] // nothing changes, but the triggers must fire
	}
	return toOwners(ctx, tw, changes, limit, beforeOf, func(node int, changes []rowChange) {
		tw.evictsFor(s.add(node, tw.updateSQL(changes, columns)), images(changes, afterOf))
	})
}

func (tw *tableWriter) updateSQL(changes []rowChange, columns []int) string {
	rows, conditions := images(changes, beforeOf), make([]string, len(changes))
	for i, row := range rows {
		conditions[i] = tw.matching(row)
	}
	choice := func(value func(i int) string) string {
		if len(changes) == 1 {
			return value(0)
		}
		branch := func(i int) string { return " WHEN " + conditions[i] + " THEN " + value(i) }
		return "CASE" + joined(consecutive(0, len(changes)), "", branch) + " END"
	}
	assignments := joined(columns, ", ", func(column int) string {
		return tw.name(column) + " = " + choice(func(i int) string { return tw.literal(changes[i].after, column) })
	})
	var mode string
	if breaksNotNull(tw.table, changes[0].after) && tw.Mode.Has(functions.StrictTables) {
		mode = ",STRICT_ALL_TABLES" // the node's trigger may fill the column in
	}
	sql := "UPDATE" + tw.hintUnder(mode) + " " + tw.byIdentity() + " SET " + assignments + " WHERE " +
		tw.matchingAny(rows)
	if len(changes) > 1 {
		sql += " ORDER BY " + choice(func(i int) string { return fmt.Sprint(i) })
	}
	return sql + fmt.Sprint(" LIMIT ", len(changes))
}
