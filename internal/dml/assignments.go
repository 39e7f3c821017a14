package dml

import (
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// assignment is `column = value`, with the column of a base table.
type assignment struct {
	column int
	value  lex.Span
}

func (tw *tableWriter) assignmentsSQL(assignments []assignment, edits *rewrite.Editor) string {
	return joined(assignments, ", ", func(a assignment) string {
		return tw.name(a.column) + " = " + edits.Span(a.value)
	})
}

// defaultedIn returns the columns that some assignments set to DEFAULT.
func (w *Writer) defaultedIn(assignments []assignment) (columns []int) {
	for _, a := range assignments {
		if a.value == lex.At(a.value.From) && w.Text.Is(a.value.From, "DEFAULT") {
			columns = append(columns, a.column)
		}
	}
	return columns
}

func (w *Writer) needsEngine(span lex.Span) bool {
	return w.NeedsEngine != nil && w.NeedsEngine(w.Text, span)
}

// assignmentRun makes the assignments of an UPDATE or an upsert on copies of some rows.
//
// No node can evaluate an expression that calls an interpreted function, or that uses a variable which an interpreted
// program changes. The engine evaluates it instead, and there must then be only one row.
type assignmentRun struct {
	scratch     *scratchTable
	rows        []image
	numbers     rowNumbers
	ignore      bool
	assignments []assignment
	// edits are those under which the scratch table can evaluate the values. forEngine has more, which take precedence.
	edits, forEngine []rewrite.Edit
	// statement returns the one that makes some assignments.
	statement func(assignments string) string
}

func (a *assignmentRun) compute(ctx context.Context) ([]rowChange, warningList, error) {
	for i, assigned := range a.assignments {
		isReplaced := slices.ContainsFunc(a.edits, func(e rewrite.Edit) bool { return e.Span == assigned.value })
		if !isReplaced && a.scratch.needsEngine(assigned.value) {
			sql, err := a.evaluate(ctx, i)
			if err != nil {
				return nil, warningList{}, err
			}
			a.edits = withEdits(a.edits, rewrite.Edit{Span: assigned.value, SQL: sql})
		}
	}
	return a.computeFirst(ctx, len(a.assignments))
}

func (a *assignmentRun) computeFirst(ctx context.Context, count int) ([]rowChange, warningList, error) {
	s := a.scratch
	sql := a.statement(s.assignmentsSQL(a.assignments[:count], rewrite.New(s.Text.Text, a.edits...)))
	return s.change(ctx, a.rows, sql, a.numbers)
}

// withEdits returns some edits together with others, which replace those that lie within them.
func withEdits(edits []rewrite.Edit, more ...rewrite.Edit) []rewrite.Edit {
	return append(slices.DeleteFunc(slices.Clone(edits), func(e rewrite.Edit) bool {
		return slices.ContainsFunc(more, func(outer rewrite.Edit) bool { return outer.Contains(e.From) })
	}), more...)
}

// evaluate has the engine compute the value of an assignment, and returns it as a literal.
func (a *assignmentRun) evaluate(ctx context.Context, i int) (literal string, err error) {
	s, assigned := a.scratch, a.assignments[i]
	value := rewrite.New(s.Text.Text, withEdits(a.edits, a.forEngine...)...).Span(assigned.value)
	read := a.columnsIn(value)
	row, err := a.rowBefore(ctx, i, read)
	if err != nil {
		return "", err
	}
	column, query := &s.table.Columns[assigned.column], Query{
		SQL: "SELECT " + value + a.fromRow(row, read), Ignore: a.ignore,
	}
	if takesText(column) {
		query.AsText = []int{0}
	}
	err = s.Query(ctx, query, func(values []types.Value) (err error) {
		literal, err = ValueLiteral(values[0], column)
		return err
	})
	return literal, err
}

// rowBefore returns the row as an assignment that reads some columns sees it. It may make the earlier assignments,
// which are then made again.
func (a *assignmentRun) rowBefore(ctx context.Context, i int, read []int) (image, error) {
	earlier := a.assignments[:i]
	if !slices.ContainsFunc(earlier, func(e assignment) bool { return slices.Contains(read, e.column) }) {
		return a.rows[0], nil
	}
	for _, e := range earlier {
		if isNondeterministic(a.scratch.table, a.scratch.Text, e.value) && !a.scratch.needsEngine(e.value) {
			return nil, sqlerr.Unsupported(
				"a stored function of a column that the same statement gives a volatile value")
		}
	}
	changes, _, err := a.computeFirst(ctx, i)
	if err != nil {
		return nil, err
	}
	return changes[0].after, nil
}

// columnsIn returns the columns that an expression may read.
func (a *assignmentRun) columnsIn(sql string) (columns []int) {
	text, _ := a.scratch.Text.Rescan(sql) // its parts have been scanned before
	for i := range text.Tokens {
		column := a.scratch.table.Column(text.Identifier(i))
		if text.IsName(i) && column >= 0 && !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// fromRow returns the FROM clause of a table that has some of a row's columns, under the scratch table's name.
func (a *assignmentRun) fromRow(row image, columns []int) string {
	if len(columns) == 0 {
		return ""
	}
	s := a.scratch
	fields := joined(columns, ", ", func(column int) string {
		return s.operandSQL(row, column) + " AS " + s.name(column)
	})
	return " FROM (SELECT " + fields + ") AS " + s.alias()
}

// operandSQL returns a field as an expression of its column's kind.
func (tw *tableWriter) operandSQL(row image, column int) string {
	t := tw.table.Columns[column].Type
	sql := t.CollatedFieldSQL(row[column])
	switch {
	case t.Kind.IsTemporal() && t.Kind != types.Timestamp:
		return fmt.Sprintf("CAST(%s AS %s)", sql, t)
	case t.Kind == types.Uint:
		return "CAST(" + sql + " AS UNSIGNED)"
	}
	return sql
}
