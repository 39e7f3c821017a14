package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// TriggerEvent says when a trigger fires.
type TriggerEvent string

// The events.
const (
	BeforeInsert TriggerEvent = "BEFORE INSERT"
	AfterInsert  TriggerEvent = "AFTER INSERT"
	BeforeUpdate TriggerEvent = "BEFORE UPDATE"
	AfterUpdate  TriggerEvent = "AFTER UPDATE"
	BeforeDelete TriggerEvent = "BEFORE DELETE"
	AfterDelete  TriggerEvent = "AFTER DELETE"
)

// Triggers are those of one table that Shoal runs.
type Triggers interface {
	Has(TriggerEvent) bool
	// Fire runs the triggers of an event for one row. OLD and NEW are fields of [types.Type.ExactSQL], and nil if there
	// is no such row. It returns SQL for each column of NEW that was set, by its ordinal.
	Fire(ctx context.Context, event TriggerEvent, before, after [][]byte) (assigned map[int]string, err error)
}

// rowTriggers fires a table's triggers for one statement, which then takes its rows one at a time. A nil one has none.
type rowTriggers struct {
	Triggers
	// A BEFORE trigger sees a row that may still have NULL in a NOT NULL column. So the statement computes it in one of
	// the unchecked tables, and checked then computes what the triggers have made of it.
	unchecked []*scratchTable
	checked   scratchTable
}

// triggersFor returns nil unless the table has a trigger for one of some verbs.
func (tw *tableWriter) triggersFor(verbs ...string) (*rowTriggers, error) {
	if !tw.table.GuardedTriggers {
		return nil, nil
	}
	triggers, err := tw.Triggers(tw.table)
	t := &rowTriggers{Triggers: triggers, checked: scratchTable{tableWriter: tw, form: asStored}}
	if err != nil || !slices.ContainsFunc(verbs, t.concerns) {
		return nil, err
	}
	return t, nil
}

func (t *rowTriggers) has(event TriggerEvent) bool { return t != nil && t.Has(event) }

// concerns reports whether there is a trigger for INSERT, UPDATE or DELETE.
func (t *rowTriggers) concerns(verb string) bool {
	return t.has(TriggerEvent("BEFORE "+verb)) || t.has(TriggerEvent("AFTER "+verb))
}

// scratchFor returns the table in which a statement computes the rows of an event, given its usual one and the columns
// that it sets to DEFAULT.
func (t *rowTriggers) scratchFor(event TriggerEvent, usual *scratchTable, defaulted ...int) *scratchTable {
	if !t.has(event) {
		return usual
	}
	return t.uncheckedFor(defaulted)
}

func (t *rowTriggers) uncheckedFor(defaulted []int) *scratchTable {
	for _, s := range t.unchecked {
		if slices.Equal(s.defaulted, defaulted) {
			return s
		}
	}
	s := &scratchTable{
		tableWriter: t.checked.tableWriter, form: nullable, purpose: fmt.Sprint("_", len(t.unchecked)),
		defaulted: defaulted,
	}
	t.unchecked = append(t.unchecked, s)
	return s
}

func (t *rowTriggers) drop(ctx context.Context, outcome error) {
	if t != nil {
		for _, s := range t.unchecked {
			s.drop(ctx, outcome)
		}
		t.checked.drop(ctx, outcome)
	}
}

func (t *rowTriggers) fire(ctx context.Context, event TriggerEvent, c rowChange) (map[int]string, error) {
	if !t.has(event) {
		return nil, nil
	}
	assigned, err := t.Fire(ctx, event, c.before, c.after)
	if err != nil {
		return nil, finalError{err} // IGNORE does not apply to it
	}
	return assigned, nil
}

// breaksNotNull reports whether a row has NULL in a column that does not allow it.
func breaksNotNull(table *schema.Table, row image) bool {
	for i, column := range table.Columns {
		if column.NotNull && row[i] == nil && !column.AutoIncrement {
			return true
		}
	}
	return false
}

// showsStaleColumns reports whether the triggers of an event may see a row's generated columns as they were while it
// had NULL in a NOT NULL column. After a BEFORE trigger, MySQL replaces such a NULL without computing them again.
func (t *rowTriggers) showsStaleColumns(event TriggerEvent, row image) bool {
	table := t.checked.table
	return t.has(event) && breaksNotNull(table, row) && len(table.StoredColumns()) < len(table.Columns)
}

// withGenerated returns a row with the generated columns of another, unless that is nil.
func withGenerated(table *schema.Table, row, other image) image {
	if other == nil {
		return row
	}
	row = slices.Clone(row)
	for i, column := range table.Columns {
		if column.Generated {
			row[i] = other[i]
		}
	}
	return row
}

// applyWithTriggers is [tableWriter.applyOrSkip] with the triggers for UPDATE or DELETE around it. If there are any, it
// takes one change, to which it adds what they assign. The row has a number in its statement.
func (tw *tableWriter) applyWithTriggers(
	ctx context.Context, t *rowTriggers, changes []rowChange, ignore bool, number int, warnings *warningList,
) (deleted uint64, skipped *sqlerr.Error, err error) {
	if t == nil || len(changes) == 0 {
		return tw.applyOrSkip(ctx, changes, ignore)
	}
	c, before, after := &changes[0], BeforeUpdate, AfterUpdate
	if c.after == nil {
		before, after = BeforeDelete, AfterDelete
	}
	assigned, err := t.fire(ctx, before, *c)
	var stale image
	if err == nil && c.after != nil && t.showsStaleColumns(after, c.after) {
		unchecked := *c
		err = finishUpdate(ctx, t.uncheckedFor(nil), &unchecked, assigned, ignore, number, new(warningList))
		stale = unchecked.after
	}
	if err == nil && c.after != nil && (len(assigned) > 0 || breaksNotNull(tw.table, c.after)) {
		err = finishUpdate(ctx, &t.checked, c, assigned, ignore, number, warnings)
	}
	if err == nil {
		deleted, skipped, err = tw.applyOrSkip(ctx, changes, ignore)
	}
	if err == nil && skipped == nil {
		_, err = t.fire(ctx, after, rowChange{c.before, withGenerated(tw.table, c.after, stale)})
	}
	return deleted, skipped, err
}

// finishUpdate computes a changed row again with what the triggers have assigned. As in MySQL, their assignments do not
// set off ON UPDATE.
func finishUpdate(
	ctx context.Context, s *scratchTable, c *rowChange, assigned map[int]string, ignore bool, number int,
	warnings *warningList,
) error {
	var assignments []string
	for _, column := range s.table.StoredColumns() {
		sql, isAssigned := assigned[column]
		if !isAssigned && (s.table.Columns[column].OnUpdateNow || !sameField(c.before[column], c.after[column])) {
			sql = s.literal(c.after, column)
		}
		if sql != "" {
			assignments = append(assignments, s.name(column)+" = "+sql)
		}
	}
	sql := s.updateSQL(strings.Join(assignments, ", "), ignore)
	computed, raised, err := s.change(ctx, []image{c.before}, sql, rowNumbers{number})
	if err != nil {
		return err
	}
	c.after = computed[0].after
	warnings.merge(raised, s.MaxWarnings)
	return nil
}
