package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// rowChange is what becomes of a locked row. after is nil if the row is deleted.
type rowChange struct{ before, after image }

func (c rowChange) changes() bool { return !slices.EqualFunc(c.before, c.after, sameField) }

// apply makes the changes, in the table and in its global indexes, and returns the number of rows
// that it deleted. Several changes fail with a duplicate if a key passes from one row to another,
// since their order then matters.
func (l *layout) apply(ctx context.Context, changes []rowChange) (deleted uint64, err error) {
	var stay, move []rowChange
	var gone, left, arrived []image
	for _, c := range changes {
		moves, err := l.moves(ctx, c)
		switch {
		case err != nil:
			return 0, err
		case c.after == nil:
			gone = append(gone, c.before)
		case moves:
			move, left, arrived = append(move, c), append(left, c.before), append(arrived, c.after)
		case c.changes() || l.table.HasTriggers:
			stay = append(stay, c)
		}
	}
	err = l.withNewIDs(ctx, changes, func() error {
		return l.withEntries(ctx, changes, func() (err error) {
			err = l.followCascades(ctx, slices.Concat(stay, deletions(gone)), 0)
			if err == nil {
				err = l.insert(ctx, arrived, "")
			}
			if err == nil {
				err = l.update(ctx, stay)
			}
			if err == nil {
				err = l.moveChildren(ctx, move)
			}
			if err == nil {
				_, err = l.remove(ctx, left)
			}
			if err == nil {
				deleted, err = l.remove(ctx, gone)
			}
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
func (l *layout) moves(ctx context.Context, c rowChange) (bool, error) {
	if c.after == nil || !c.before.differsAt(c.after, l.table.ShardKey) {
		return false, nil
	}
	from, err := l.owner(ctx, c.before)
	if err != nil {
		return false, err
	}
	to, err := l.owner(ctx, c.after)
	return from != to, err
}

// withEntries changes the rows' entries in the global indexes, around write, which changes the rows.
func (l *layout) withEntries(ctx context.Context, changes []rowChange, write func() error) error {
	late := make([][]image, len(l.indexes))
	for i, index := range l.indexes {
		var early, stale []image
		for _, c := range changes {
			before, after := index.entry(c.before), index.entry(c.after)
			if slices.EqualFunc(before, after, sameField) {
				continue
			}
			if before != nil {
				stale = append(stale, before)
			}
			switch {
			case after == nil:
			case len(changes) == 1 || before != nil && !before.differsAt(after, index.entries.identity):
				late[i] = append(late[i], after)
			default:
				early = append(early, after) // while the old keys are still there to collide with
			}
		}
		if err := l.addEntries(ctx, index, early, ""); err != nil {
			return err
		}
		if _, err := index.entries.remove(ctx, stale); err != nil {
			return err
		}
	}
	err := write()
	for i := 0; i < len(late) && err == nil; i++ {
		err = l.addEntries(ctx, l.indexes[i], late[i], "")
	}
	return err
}

// addEntries stores entries. A duplicate is reported as one in the user's table.
func (l *layout) addEntries(ctx context.Context, index globalIndex, entries []image, tail string) error {
	err := index.entries.insert(ctx, entries, tail)
	if !sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
		return err
	}
	return reworded(err, func(message string) string {
		if at := strings.LastIndex(message, index.Entries.Table+"."); at >= 0 {
			return message[:at] + l.table.Table + "." + index.Name + "'"
		}
		return message
	})
}

// updateRows bounds an UPDATE, in which each row is compared with all before it.
const updateRows = 200

// update changes rows that stay on their nodes, in order.
func (l *layout) update(ctx context.Context, changes []rowChange) error {
	var columns, identity []int
	for _, column := range l.storedColumns() {
		changed := slices.ContainsFunc(changes, func(c rowChange) bool {
			return !sameField(c.before[column], c.after[column])
		})
		if changed && slices.Contains(l.identity, column) {
			identity = append(identity, column)
		} else if changed || l.table.Columns[column].OnUpdateNow {
			columns = append(columns, column)
		}
	}
	// An assignment sees those before it, so only the last may change what tells the rows apart.
	limit := updateRows
	columns = append(columns, identity...)
	if l.keyless || len(identity) > 1 {
		limit = 1
	} else if len(columns) == 0 {
		columns = l.storedColumns()[:1] // for the triggers' sake
	}
	before, after := func(c rowChange) image { return c.before }, func(c rowChange) image { return c.after }
	_, err := send(ctx, l, changes, limit, before, after, func(changes []rowChange) string {
		return l.updateSQL(changes, columns)
	})
	return err
}

func (l *layout) updateSQL(changes []rowChange, columns []int) string {
	rows, conditions := make([]image, len(changes)), make([]string, len(changes))
	for i, c := range changes {
		rows[i], conditions[i] = c.before, l.is(c.before)
	}
	choice := func(value func(i int) string) string {
		if len(changes) == 1 {
			return value(0)
		}
		return "CASE" + joined(consecutive(0, len(changes)), "", func(i int) string {
			return " WHEN " + conditions[i] + " THEN " + value(i)
		}) + " END"
	}
	sql := "UPDATE" + l.hint() + " " + l.byIdentity() + " SET " + joined(columns, ", ", func(column int) string {
		return l.name(column) + " = " + choice(func(i int) string { return l.literal(changes[i].after, column) })
	}) + " WHERE " + l.among(rows)
	if len(changes) > 1 {
		sql += " ORDER BY " + choice(func(i int) string { return fmt.Sprint(i) })
	}
	return sql + fmt.Sprint(" LIMIT ", len(changes))
}

// Disturbs reports whether assigning a column, or with -1 deleting a row, needs more than the row's
// node can do: a move, a new greatest id, or a change to some global index.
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
