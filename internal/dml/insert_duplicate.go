package dml

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// duplicate is a locked row that has one of a new row's keys.
type duplicate struct {
	image
	node int
}

// sendOne stores a row, or does what the statement says about its duplicates.
func (in *inserter) sendOne(ctx context.Context, r *row) (tally, error) {
	const attempts = 3
	for attempt := 0; ; attempt++ {
		done, err := in.sendFresh(ctx, []*row{r})
		if in.needsLeniency([]*row{r}, err) {
			if err := in.computeRows(ctx, []*row{r}); err != nil {
				return done, err
			}
			continue
		}
		if !errors.Is(err, errConflict) || attempt == attempts {
			return done, err
		}
		switch duplicates, err := in.duplicatesOf(ctx, r, attempt > 0); {
		case err != nil:
			return done, err
		case len(duplicates) == 0:
		case in.Replace:
			return in.replaceWith(ctx, r, duplicates)
		default:
			r.collided = true
			return in.collide(ctx, r, duplicates[0])
		}
	}
}

// duplicatesOf locks the rows that a new row collides with, in the order in which MySQL would meet them.
// Unless the statement replaces them it stops at the first. thorough has it look for a generated id too.
func (in *inserter) duplicatesOf(ctx context.Context, r *row, thorough bool) (found []duplicate, err error) {
	if err := in.resolveUniqueKeys(ctx, r); err != nil {
		return nil, err
	}
	isID := func(part schema.KeyPart) bool { return part.Column == in.ids.column }
	for _, key := range in.table.UniqueKeys {
		if !thorough && r.asksID && slices.ContainsFunc(key.Parts, isID) {
			continue
		}
		d, err := in.duplicateOn(ctx, r.image, key)
		if err != nil {
			return nil, err
		}
		isSameRow := func(other duplicate) bool { return !other.differsAt(d.image, in.identity) }
		if d.image != nil && !slices.ContainsFunc(found, isSameRow) {
			found = append(found, d)
			if !in.Replace {
				break
			}
		}
	}
	return found, nil
}

// resolveUniqueKeys gives a row's image the fields of all the table's unique keys.
func (in *inserter) resolveUniqueKeys(ctx context.Context, r *row) error {
	var columns []int
	for _, key := range in.table.UniqueKeys {
		for _, part := range key.Parts {
			columns = append(columns, part.Column)
		}
	}
	scanner := in.Text
	scanner.Text = new(lex.Text)
	if r.computed || !slices.Contains(columns, -1) && in.readPlain(scanner, r, r.image, columns) {
		return nil
	}
	return in.computeRows(ctx, []*row{r})
}

// duplicateOn locks and returns the row that has the same key as the given one, if there is one.
func (tw *tableWriter) duplicateOn(ctx context.Context, row image, key schema.UniqueKey) (d duplicate, err error) {
	isNull := func(part schema.KeyPart) bool { return part.Column >= 0 && row[part.Column] == nil }
	if slices.ContainsFunc(key.Parts, isNull) {
		return d, nil
	}
	place, condition := row, tw.hasKey(row, key)
	var entry []image
	at := slices.IndexFunc(tw.indexes, func(index globalIndex) bool { return index.Name == key.Name })
	if at >= 0 {
		entry, err = tw.indexes[at].lookUp(ctx, row)
		if err != nil || len(entry) == 0 {
			return d, err
		}
		place = make(image, tw.width)
		for i, column := range tw.table.ShardKey {
			place[column] = entry[0][len(key.Parts)+i]
		}
		condition += " AND " + tw.equals(tw.table.ShardKey, place.pick(tw.table.ShardKey))
	}
	d.node, err = tw.owner(ctx, place)
	if err != nil {
		return d, err
	}
	rows, err := tw.lock(ctx, d.node, tw.tableName(), condition)
	if len(rows) > 0 {
		d.image = rows[0]
	} else if err == nil && at >= 0 {
		// The row was deleted directly on its node, and its entry must not block the key for ever.
		_, err = tw.indexes[at].entries.remove(ctx, entry)
	}
	return d, err
}

// hasKey returns the condition that a row has the same key as the given one.
func (tw *tableWriter) hasKey(row image, key schema.UniqueKey) string {
	return joined(key.Parts, " AND ", func(part schema.KeyPart) string {
		value := tw.operand(part, func(column int) string {
			return tw.table.Columns[column].Type.FieldSQL(row[column])
		})
		if part.Column < 0 {
			fields := joined(consecutive(0, len(tw.table.Columns)), ", ", func(column int) string {
				return tw.table.Columns[column].Type.CollatedFieldSQL(row[column]) + " AS " + tw.name(column)
			})
			value = "(SELECT " + value + " FROM (SELECT " + fields + ") AS shoal_new)"
		}
		return tw.operand(part, tw.name) + " = " + value
	})
}

// replaceWith deletes the duplicates on other nodes, and leaves those on the row's own to REPLACE.
func (in *inserter) replaceWith(ctx context.Context, r *row, duplicates []duplicate) (tally, error) {
	node, err := in.owner(ctx, r.image)
	if err == nil {
		err = in.checkShown(ctx, duplicates)
	}
	if err != nil {
		return tally{}, err
	}
	var near, far []rowChange
	for _, d := range duplicates {
		if d.node == node {
			near = append(near, rowChange{before: d.image})
		} else {
			far = append(far, rowChange{before: d.image})
		}
	}
	deleted, err := in.apply(ctx, far)
	if err == nil {
		err = in.withEntries(ctx, near, func() error { return in.followCascades(ctx, near, 0) })
	}
	if err == nil {
		_, err = in.evictDuplicates(ctx, node, r.image) // REPLACE would count them
	}
	var done tally
	if err == nil {
		err = in.withEntries(ctx, []rowChange{{after: r.image}}, func() (err error) {
			done, err = in.send(ctx, []*row{r}, inOrder, "REPLACE", "")
			return err
		})
	}
	done.affected, done.duplicates = done.affected+deleted, done.duplicates+deleted
	return done, err
}

// collide handles a row that has a duplicate. Where it can, it sends the row to the duplicate's node, which then fails,
// warns or updates exactly as one MySQL would.
func (in *inserter) collide(ctx context.Context, r *row, d duplicate) (done tally, err error) {
	own, err := in.owner(ctx, r.image)
	if err != nil {
		return done, err
	}
	// On another node than its own, a row lacks its parents.
	variables, onOtherNode := []string{"unique_checks=1"}, own != d.node
	if in.upsert == nil && onOtherNode {
		variables = append(variables, "foreign_key_checks=0")
	}
	if in.upsert != nil && (in.upsert.onScratch || r.computed || onOtherNode && in.Ignore) {
		return in.updateOnScratch(ctx, r, d)
	}
	if _, err := in.evictDuplicates(ctx, d.node, r.image); err != nil {
		return done, err
	}
	rows := []*row{r}
	replies, err := in.execOnNodes(ctx, in.table, inOrder, func(node int) string {
		if node != d.node {
			return ""
		}
		return in.sql("INSERT", rows, in.upsert.tail(r), variables...)
	})
	switch {
	case onOtherNode && in.upsert != nil && sqlerr.Is(err, mysql.ER_NO_REFERENCED_ROW_2):
		return in.updateOnScratch(ctx, r, d)
	case in.needsLeniency(rows, err):
		if err := in.computeRows(ctx, rows); err != nil {
			return done, err
		}
		return in.collide(ctx, r, d)
	case err != nil:
		return done, numbersOf(rows).translateError(err)
	}
	done = in.tally(replies[d.node], rows)
	if in.upsert != nil {
		done.duplicates = in.upsertDuplicates(done.affected == 2)
		if in.ids != nil {
			done.lastID = reportedID(d.image[in.ids.column])
		}
		err = in.checkAssignedID(r, d.image)
	}
	return done, err
}

// upsertDuplicates returns what the info text counts for an updated duplicate.
func (in *inserter) upsertDuplicates(changed bool) uint64 {
	if in.Ignore && !changed || !in.Ignore && (changed || in.FoundRows) {
		return 1
	}
	return 0
}

// updateOnScratch runs ON DUPLICATE KEY UPDATE on a copy of the duplicate, and applies the change.
func (in *inserter) updateOnScratch(ctx context.Context, r *row, d duplicate) (tally, error) {
	rows := []*row{r}
	sql := in.scratchSQL(rows) + in.aliasFor(in.added+len(in.scratchColumns(r))-len(in.listed)+1) +
		in.upsert.clause(r, scratchName)
	changes, warnings, err := in.scratch.change(ctx, []image{d.image}, sql, numbersOf(rows))
	if err == nil {
		err = in.checkAssignedID(r, changes[0].after)
	}
	if err != nil {
		return tally{}, err
	}
	done := tally{rows: 1, warningList: warnings}
	_, skipped, err := in.applyOrSkip(ctx, changes, in.Ignore)
	done.warningList.add(skipped)
	changed := changes[0].changes() && skipped.raised == 0
	switch {
	case changed:
		done.affected = 2
	case in.FoundRows:
		done.affected = 1
	}
	done.duplicates = in.upsertDuplicates(changed)
	if in.ids != nil {
		done.written = changed
		done.lastID = reportedID(changes[0].after[in.ids.column])
	}
	return done, err
}

// checkAssignedID keeps a duplicate from being assigned an id that the statement generates for another row.
func (in *inserter) checkAssignedID(r *row, updated image) error {
	const conflict = 1869
	assignsID := func(a assignment) bool { return a.column == in.ids.column }
	if !r.asksID || !slices.ContainsFunc(in.upsert.assignments, assignsID) {
		return nil
	}
	id := positiveID(updated[in.ids.column])
	r.gaveID = id == positiveID(r.image[in.ids.column])
	if r.gaveID || id < in.ids.first || id >= in.ids.limit {
		return nil
	}
	return sqlerr.New(conflict, "Auto-increment value in UPDATE conflicts with internally generated values")
}

// applyOrSkip is like apply, but undoes changes that fail. With ignore, a lone change that breaks a
// constraint gives a warning instead.
func (tw *tableWriter) applyOrSkip(
	ctx context.Context, changes []rowChange, ignore bool,
) (deleted uint64, skipped warningList, err error) {
	if len(changes) == 1 && !ignore {
		deleted, err = tw.apply(ctx, changes) // a failure ends the statement
		return deleted, skipped, err
	}
	err = tw.undoably(ctx, func() (err error) {
		deleted, err = tw.apply(ctx, changes)
		return err
	})
	if err != nil && len(changes) == 1 && breaksConstraint(err) {
		return 0, ignored(err), nil
	}
	return deleted, skipped, err
}
