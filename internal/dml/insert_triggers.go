package dml

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// triggerVerbs returns what the statement may do to a row.
func (in *inserter) triggerVerbs() []string {
	switch {
	case in.Replace:
		return []string{"INSERT", "DELETE"}
	case in.upsert != nil:
		return []string{"INSERT", "UPDATE"}
	}
	return []string{"INSERT"}
}

// addWithTriggers stores one row. The triggers for what becomes of its duplicates fire while it is stored.
func (in *inserter) addWithTriggers(ctx context.Context, r *row) error {
	if err := in.fireBeforeInsert(ctx, r); err != nil {
		return err
	}
	affected := in.total.affected
	if err := in.storeBatch(ctx, []*row{r}, true); err != nil {
		return err
	}
	if in.collides(r) || in.total.affected == affected {
		return nil
	}
	if id := autoIncrement(in.table); id >= 0 && r.image[id] == nil {
		r.image[id] = strconv.AppendUint(nil, in.total.lastID, 10) // the node has generated it
	}
	_, err := in.triggers.fire(ctx, AfterInsert, rowChange{after: withGenerated(in.table, r.image, r.stale)})
	return err
}

// fireBeforeInsert computes a row, with what the BEFORE INSERT triggers make of it.
func (in *inserter) fireBeforeInsert(ctx context.Context, r *row) error {
	if !r.computed {
		scratch := in.triggers.scratchFor(BeforeInsert, &in.scratch, in.defaultedBy(r)...)
		if err := in.computeRowsIn(ctx, scratch, []*row{r}); err != nil {
			return err
		}
	}
	if !in.triggers.has(BeforeInsert) {
		return nil
	}
	shown := slices.Clone(r.image)
	if id := autoIncrement(in.table); id >= 0 && shown[id] == nil {
		shown[id] = []byte("0")
	}
	assigned, err := in.triggers.fire(ctx, BeforeInsert, rowChange{after: shown})
	if err != nil || len(assigned) == 0 && !breaksNotNull(in.table, r.image) {
		return err
	}
	r.assigned = assigned
	for _, column := range in.table.StoredColumns() {
		if _, isSet := assigned[column]; !isSet && r.image[column] == nil && in.takesDefault(r, column) {
			r.assigned[column] = "DEFAULT" // it has none, which is another fault than a NULL
		}
	}
	defer func() { r.assigned = nil }()
	if in.triggers.showsStaleColumns(AfterInsert, r.image) {
		s := in.triggers.uncheckedFor(nil)
		computed, _, err := s.compute(ctx, nil, in.scratchSQL(s, []*row{r}), rowNumbers{r.number})
		if err != nil {
			return err
		}
		r.stale = computed[0]
	}
	if err := in.computeRowsIn(ctx, &in.scratch, []*row{r}); err != nil {
		return err
	}
	r.asksID = in.ids != nil && in.isRequestForID(r.image[in.ids.column])
	return nil
}

// defaultedBy returns the NOT NULL columns for which the statement says DEFAULT in a row.
func (in *inserter) defaultedBy(r *row) (columns []int) {
	for _, column := range in.listed[:len(in.listed)-in.added] {
		if in.table.Columns[column].NotNull && in.takesDefault(r, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// takesDefault reports whether a statement's row gives a column no value.
func (in *inserter) takesDefault(r *row, column int) bool {
	at := slices.Index(in.listed, column)
	return at < 0 || r.values != nil && strings.EqualFold(r.values[at], "DEFAULT")
}
