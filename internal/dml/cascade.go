package dml

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// maxCascade is the depth at which InnoDB gives up, with the error tooDeep.
const maxCascade, tooDeep = 15, 3008

// cascade is a batch of changes to one table, for which Shoal enforces the foreign keys:
//
//	lock the parents → write the rows and their entries → refuse, or change the children as a further cascade
//
// InnoDB instead takes these steps for one index of one row at a time. If that can change the outcome, the batch has
// one row, and the rows of the unfinished cascades are made to look as they would in each index.
type cascade struct {
	*tableWriter
	changes []rowChange
	// above is the cascade whose key via has caused this one, or nil. depth counts those above.
	above *cascade
	via   string
	depth int
	// position is that of the index which InnoDB would be writing.
	position int
	// written says that the table has the changes.
	written bool
}

// stored returns the cascade's lone row as the table has it now, or nil.
func (c *cascade) stored() image {
	if c.written {
		return c.changes[0].after
	}
	return c.changes[0].before
}

// run returns the number of rows that it deleted from its own table.
func (c *cascade) run(ctx context.Context) (deleted uint64, err error) {
	if err := c.checkTriggers(); err != nil {
		return 0, err
	}
	orphan, locked, err := c.findOrphan(ctx, 0)
	if err != nil {
		return 0, err
	}
	write := func() (err error) {
		deleted, err = c.writeRows(ctx)
		return err
	}
	if len(c.changes) == 1 && c.changes[0].after != nil && isInCycle(c.Snapshot, c.table) {
		err = c.undoably(ctx, write) // the search for children must not meet a row that is half written
	} else {
		err = write()
	}
	c.written = err == nil
	if !c.written && !sqlerr.Is(err, mysql.ER_DUP_ENTRY) {
		return 0, err
	}
	// After a failure the steps go on only to find one that InnoDB would have met earlier.
	duplicate := err
	failedAt, failure := c.firstFailure(orphan, duplicate)
	if failure != nil && len(c.changes) > 1 {
		return 0, failure
	}
	for _, key := range c.orderedChildren() {
		c.position = c.table.IndexPosition(key.ParentColumns)
		if rank(c.position, followsChildren) > failedAt {
			break
		}
		if key.Name == c.via && c.changes[0].after != nil && c.Snapshot.Table(key.Child) == c.table {
			continue // InnoDB checks neither side of the key that has caused an update
		}
		if err := c.follow(ctx, key); err != nil {
			return 0, err
		}
		if orphan != nil && isInCycle(c.Snapshot, c.table) { // the cascade may have given the parent its key
			var more []int
			orphan, more, err = c.findOrphan(ctx, c.rankOfParent(orphan.key))
			if err != nil {
				return 0, err
			}
			locked = slices.Compact(slices.Sorted(slices.Values(append(locked, more...))))
			failedAt, failure = c.firstFailure(orphan, duplicate)
		}
	}
	if failure != nil {
		return 0, failure
	}
	return deleted, c.confirmLocks(ctx, locked)
}

// firstFailure returns whichever of a missing parent and a duplicate InnoDB meets first, and its rank. Both may be nil.
func (c *cascade) firstFailure(orphan *reference, duplicate error) (at int, failure error) {
	at = math.MaxInt
	if orphan != nil {
		at, failure = c.rankOfParent(orphan.key), errNoParent(orphan.key, c.table)
	}
	if duplicate != nil && c.rankOfKey(c.keyOfDuplicate(duplicate)) < at {
		return c.rankOfKey(c.keyOfDuplicate(duplicate)), c.asCascadedDuplicate(duplicate)
	}
	return at, failure
}

// writeRows makes the changes. A key's action leaves those parts of the global indexes unknown that only MySQL can
// compute. The rows are then written without such entries, and read back to add them.
func (c *cascade) writeRows(ctx context.Context) (uint64, error) {
	computed := c.computedFields()
	if c.above == nil || c.changes[0].after == nil || len(computed) == 0 {
		return c.write(ctx, c.changes)
	}
	changes := slices.Clone(c.changes)
	for i := range changes {
		changes[i].after = slices.Clone(changes[i].after)
		for _, at := range computed {
			changes[i].after[at] = nil
		}
	}
	if _, err := c.write(ctx, changes); err != nil {
		return 0, err
	}
	found, err := c.readAgain(ctx, images(changes, afterOf))
	if err != nil {
		return 0, err
	}
	var completed []rowChange
	for _, change := range changes {
		key := change.after.pick(c.identity).key()
		if rows := found[key]; len(rows) > 0 {
			completed, found[key] = append(completed, rowChange{change.after, rows[0]}), rows[1:]
		}
	}
	return 0, c.changeEntries(ctx, completed)
}

// computedFields lists the fields of an image that are in a global index, but are not stored columns.
func (l *layout) computedFields() (fields []int) {
	for _, index := range l.indexes {
		for i, part := range index.Parts {
			if !part.IsWhole() || l.table.Columns[part.Column].Generated {
				fields = append(fields, index.fields[i])
			}
		}
	}
	return fields
}

// orderedChildren returns the keys that refer to the table, in the order in which InnoDB follows them.
func (l *layout) orderedChildren() []schema.ForeignKey {
	return slices.SortedStableFunc(slices.Values(l.table.Children), func(a, b schema.ForeignKey) int {
		return l.table.IndexPosition(a.ParentColumns) - l.table.IndexPosition(b.ParentColumns)
	})
}

// findOrphan locks the parents that the changed rows need from some rank on, and returns the first reference that
// has none.
func (c *cascade) findOrphan(ctx context.Context, from int) (orphan *reference, locked []int, err error) {
	var all, unknown []*reference
	keys := c.orderedParents()
	for i, change := range c.changes {
		e := effectOf(c.table, change)
		for _, key := range keys {
			if key.Name == c.via || !e.checks(key) || c.rankOfParent(key) < from {
				continue
			}
			r, err := c.referenceOf(ctx, key, change.after, i)
			if err != nil {
				return nil, nil, err
			}
			if r == nil {
				continue
			}
			all, c.position = append(all, r), c.table.IndexPosition(key.Columns)
			if !c.refersToUnfinished(r) {
				unknown = append(unknown, r)
			}
		}
	}
	locked, err = c.lockParents(ctx, unknown)
	if at := slices.IndexFunc(all, isOrphan); at >= 0 {
		orphan = all[at]
	}
	return orphan, locked, err
}

// unfinished returns those of this cascade and the ones above that are changing one row of a table.
func (c *cascade) unfinished(table *schema.Table) (found []*cascade) {
	for ; c != nil; c = c.above {
		if c.table == table && len(c.changes) == 1 {
			found = append(found, c)
		}
	}
	return found
}

// refersToUnfinished reports whether a row that is being changed decides if a reference has a parent, and decides that.
func (c *cascade) refersToUnfinished(r *reference) bool {
	columns := r.key.ParentColumns
	for _, other := range c.unfinished(c.Snapshot.Table(r.key.Parent)) {
		change, at := other.changes[0], other.table.IndexPosition(columns)
		has := func(row image) bool { return row != nil && other.sameValues(columns, row.pick(columns), r.values) }
		switch {
		case columns == nil:
		case at < other.position && has(change.after), at > other.position && has(change.before):
			r.found = true
			return true
		case has(other.stored()) && isUnique(other.table, columns):
			return true
		}
	}
	return false
}

var duplicateKeyName = regexp.MustCompile(`([^.']*)'$`)

// asCascadedDuplicate returns the error for a duplicate key, which differs if a foreign key's action has caused it.
func (c *cascade) asCascadedDuplicate(err error) error {
	key := duplicateKeyName.FindStringSubmatch(sqlerr.From(err).Message)
	if c.above == nil || key == nil {
		return err
	}
	top := c
	for top.above != nil {
		top = top.above
	}
	row := top.changes[0].after
	if row == nil {
		row = top.changes[0].before
	}
	record := joined(top.identity, "-", func(column int) string { return string(row[column]) })
	return &sqlerr.Error{
		Code: mysql.ER_FOREIGN_DUPLICATE_KEY_WITH_CHILD_INFO, State: "23000",
		Message: fmt.Sprintf("Foreign key constraint for table '%s', record '%.192s' would lead to a duplicate entry "+
			"in table '%s', key '%s'", top.table.Table, record, c.table.Table, key[1]),
	}
}

// inTurn passes some locked rows to change one at a time. Each but the first is read again, and left out if the
// cascades of an earlier one have deleted it.
func (tw *tableWriter) inTurn(ctx context.Context, rows []image, change func(at int, row image) error) error {
	for i, row := range rows {
		if i > 0 {
			found, err := tw.readAgain(ctx, []image{row})
			if err != nil {
				return err
			}
			now := found[row.pick(tw.identity).key()]
			if len(now) == 0 {
				continue
			}
			row = now[0]
		}
		if err := change(i, row); err != nil {
			return err
		}
	}
	return nil
}
