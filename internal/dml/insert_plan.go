package dml

import (
	"slices"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// InsertPlan is an INSERT or REPLACE whose names are resolved. It refers to the text only by the places of tokens, so
// it serves all statements of one fingerprint. It is safe for concurrent use.
type InsertPlan struct {
	syntax.InsertForm
	target
	// listed has the columns in the order of a row's values. added counts those at its end that Shoal has added.
	listed []int
	added  int
	// keys lists the columns that are needed to place a row. computesAll says that the scratch table must compute every
	// row, even one whose keys are literals.
	keys        []int
	computesAll bool
	// checksParents says that one of the table's foreign keys spans nodes. references lists the columns, other than the
	// id, that are needed to check them all.
	checksParents bool
	references    []int
	// many says that MySQL would treat the statement as one of several rows.
	many bool
	// hasQuery says that it has a query, valuesReadTable that one among its values reads its own table, and readsClock
	// that its rows can depend on the time.
	hasQuery, valuesReadTable, readsClock bool
	// onDuplicate is nil without ON DUPLICATE KEY UPDATE.
	onDuplicate *upsertPlan

	notices textNotices
	// sources lists the uses of the query's columns in ON DUPLICATE KEY UPDATE, once a statement has found them.
	sources atomic.Pointer[[]syntax.Reference]
}

// IsForSingleTables reports whether the node of the single tables has all that an INSERT or REPLACE reads and writes.
func (w *Writer) IsForSingleTables(ins *syntax.Insert) (bool, error) {
	changesRows := w.Text.Is(0, "REPLACE") || w.Text.Find(0, "ON", "DUPLICATE") >= 0
	distributed, err := w.needsPlan(ins.Target, changesRows)
	if w.ViewNamesClient && w.Text.HasQuery(ins.Body()) || w.NeedsEngine != nil {
		return false, err
	}
	return !distributed && !readsAny(w.Snapshot, w.Text, ins.Body(), schema.Sharded), err
}

// PlanInsert plans an INSERT or REPLACE that involves a sharded or broadcast table. It does no I/O.
func PlanInsert(snapshot *schema.Snapshot, ins *syntax.Insert) (*InsertPlan, error) {
	if err := ins.ParseBody(); err != nil {
		return nil, err
	}
	t, err := insertTarget(snapshot, ins)
	if err != nil {
		return nil, err
	}
	listed, err := t.listedColumns(ins)
	if err != nil {
		return nil, err
	}
	p, text, values := newInsertPlan(snapshot, t, ins.InsertForm, listed), ins.Text, ins.Body()
	if !ins.OnDuplicate.Empty() {
		values.To = ins.OnDuplicate.From
	}
	p.hasQuery, p.readsClock = !ins.Select.Empty() || text.HasQuery(ins.Body()), readsClock(p.table, text, true)
	if !ins.Select.Empty() {
		values = lex.Span{}
	} else if text.HasQuery(values) {
		tables, _ := text.Reads(values, snapshot) // the query reports a view that cannot be read
		p.valuesReadTable = slices.Contains(tables, p.table)
	}
	p.computesAll = p.computesAll || p.needsOneEvaluation(text, values)
	p.onDuplicate, err = p.planUpsert(snapshot, text)
	return p, err
}

func newInsertPlan(snapshot *schema.Snapshot, t target, form syntax.InsertForm, listed []int) *InsertPlan {
	p := &InsertPlan{InsertForm: form, target: t, listed: listed, many: len(form.Values) != 1}
	p.keys, p.computesAll = slices.Clone(t.table.ShardKey), t.views.isChecked()
	if id := autoIncrement(t.table); id >= 0 {
		p.keys = append(p.keys, id)
		if !slices.Contains(listed, id) && t.table.Placement != schema.Single {
			p.listed, p.added = append(p.listed, id), 1
		}
	}
	p.checksParents = snapshot.HasSpanningParent(t.table)
	for _, key := range t.table.Parents {
		p.references = append(p.references, key.Columns...)
		if snapshot.Table(key.Parent) == t.table {
			p.references = append(p.references, key.ParentColumns...)
		}
	}
	p.references = slices.DeleteFunc(p.references, func(column int) bool { return column == autoIncrement(t.table) })
	for _, index := range t.indexes {
		for _, part := range index.Parts {
			p.keys, p.computesAll = append(p.keys, part.Column), p.computesAll || !part.IsWhole()
		}
	}
	return p
}

// IsCurrent reports whether the plan holds under a snapshot.
func (p *InsertPlan) IsCurrent(snapshot *schema.Snapshot) bool {
	return snapshot.Table(p.named.Name) == p.named && snapshot.Table(p.table.Name) == p.table
}

// Tables returns the table that the plan writes.
func (p *InsertPlan) Tables() []*schema.Table { return []*schema.Table{p.table} }

// Bytes estimates the memory that the plan holds.
func (p *InsertPlan) Bytes() int {
	const perPlan, perColumn, perRow, perValue = 1 << 10, 300, 32, 32
	return perPlan + perColumn*len(p.table.Columns) + len(p.Values)*(perRow+perValue*len(p.listed))
}

// needsOneEvaluation reports whether the rows' values would be wrong if several nodes computed them:
// they assign something, or could make the copies of a broadcast table differ.
func (p *InsertPlan) needsOneEvaluation(text syntax.Input, values lex.Span) bool {
	if text.Assigns(values) {
		return true
	}
	if p.table.Placement != schema.Broadcast {
		return false
	}
	omitted := slices.DeleteFunc(p.table.StoredColumns(), func(column int) bool {
		return slices.Contains(p.listed, column)
	})
	return isNondeterministic(p.table, text, values) || hasVolatileDefault(p.table, omitted)
}

// listedColumns returns the target's columns in the order in which rows give their values.
func (t *target) listedColumns(ins *syntax.Insert) ([]int, error) {
	var columns []int
	for _, name := range ins.ColumnNames {
		columns = append(columns, t.column(name))
	}
	if len(columns) == 0 && (len(ins.Values) == 0 || len(ins.Values[0]) > 0) {
		for _, column := range visibleColumns(t.named) {
			columns = append(columns, t.columns[column])
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(columns)))
	if slices.Contains(distinct, -1) || len(distinct) < len(columns) ||
		slices.ContainsFunc(ins.Values, func(values []lex.Span) bool { return len(values) != len(columns) }) {
		return nil, syntax.ErrInsertForm
	}
	return columns, nil
}

func visibleColumns(table *schema.Table) []int {
	return slices.DeleteFunc(consecutive(0, len(table.Columns)), func(column int) bool {
		return table.Columns[column].Invisible
	})
}

// handlesDuplicates reports whether a duplicate is no error.
func (p *InsertPlan) handlesDuplicates() bool { return p.Replace || p.Ignore || p.onDuplicate != nil }
