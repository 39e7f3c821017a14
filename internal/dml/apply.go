package dml

import (
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// rowChange is a locked row before and after a statement. after is nil if the row is deleted.
type rowChange struct{ before, after image }

func (c rowChange) changes() bool { return !slices.EqualFunc(c.before, c.after, sameField) }

// apply makes the changes, in the table and in its global indexes, and returns the number of rows
// that it deleted. Several changes fail with a duplicate if a key passes from one row to another,
// since their order then matters.
func (tw *tableWriter) apply(ctx context.Context, changes []rowChange) (deleted uint64, err error) {
	var stay, move []rowChange
	var gone, left, arrived []image
	for _, c := range changes {
		moves, err := tw.moves(ctx, c)
		switch {
		case err != nil:
			return 0, err
		case c.after == nil:
			gone = append(gone, c.before)
		case moves:
			move = append(move, c)
			left = append(left, c.before)
			arrived = append(arrived, c.after)
		case c.changes() || tw.table.HasTriggers:
			stay = append(stay, c)
		}
	}
	err = tw.withNewIDs(ctx, changes, func() error {
		return tw.withEntries(ctx, changes, func() (err error) {
			if err := tw.followCascades(ctx, slices.Concat(stay, deletions(gone)), 0); err != nil {
				return err
			}
			if err := tw.insert(ctx, arrived, ""); err != nil {
				return err
			}
			if err := tw.update(ctx, stay); err != nil {
				return err
			}
			if err := tw.moveChildren(ctx, move); err != nil {
				return err
			}
			if _, err := tw.remove(ctx, left); err != nil {
				return err
			}
			deleted, err = tw.remove(ctx, gone)
			return err
		})
	})
	return deleted, err
}

func deletions(rows []image) []rowChange {
	changes := make([]rowChange, len(rows))
	for i, row := range rows {
		changes[i].before = row
	}
	return changes
}

// moves reports whether a change takes its row to another node.
func (tw *tableWriter) moves(ctx context.Context, c rowChange) (bool, error) {
	if c.after == nil || !c.before.differsAt(c.after, tw.table.ShardKey) {
		return false, nil
	}
	from, err := tw.owner(ctx, c.before)
	if err != nil {
		return false, err
	}
	to, err := tw.owner(ctx, c.after)
	return from != to, err
}

// updateRows bounds the rows of one UPDATE, whose CASE takes time quadratic in their number.
const updateRows = 200

// update changes rows that stay on their nodes, in order.
func (tw *tableWriter) update(ctx context.Context, changes []rowChange) error {
	var columns, identity []int
	for _, column := range tw.storedColumns() {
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
		columns = tw.storedColumns()[:1] // nothing changes, but the triggers must fire
	}
	before := func(c rowChange) image { return c.before }
	after := func(c rowChange) image { return c.after }
	_, err := send(ctx, tw, changes, limit, before, after, func(changes []rowChange) string {
		return tw.updateSQL(changes, columns)
	})
	return err
}

func (tw *tableWriter) updateSQL(changes []rowChange, columns []int) string {
	rows, conditions := make([]image, len(changes)), make([]string, len(changes))
	for i, c := range changes {
		rows[i], conditions[i] = c.before, tw.matching(c.before)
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
	sql := "UPDATE" + tw.hint() + " " + tw.byIdentity() + " SET " + assignments + " WHERE " + tw.matchingAny(rows)
	if len(changes) > 1 {
		sql += " ORDER BY " + choice(func(i int) string { return fmt.Sprint(i) })
	}
	return sql + fmt.Sprint(" LIMIT ", len(changes))
}

// Disturbs reports whether assigning a column needs more than the row's own node: the row may move, the table's
// greatest id may grow, or a global index may change. A column of -1 stands for deleting the row.
func Disturbs(snapshot *schema.Snapshot, table *schema.Table, column int) bool {
	if table.Placement == schema.Single {
		return false
	}
	if column >= 0 && (table.Columns[column].AutoIncrement || slices.Contains(table.ShardKey, column)) {
		return true
	}
	// Any assignment can change a column that is computed.
	follows := func(other int) bool {
		return column < 0 || other < 0 || other == column || table.Columns[other].Generated ||
			table.Columns[other].OnUpdateNow
	}
	for _, index := range table.GlobalIndexes {
		if slices.ContainsFunc(index.Parts, func(part schema.KeyPart) bool { return follows(part.Column) }) {
			return true
		}
	}
	return slices.ContainsFunc(table.Children, func(key schema.ForeignKey) bool {
		return slices.ContainsFunc(key.ParentColumns, follows) &&
			(reachesIndex(snapshot, key, nil) || hasCopiedChildren(snapshot, table))
	})
}
