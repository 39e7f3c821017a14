package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// checksView reports whether the statement must find out if its view shows the rows that it replaces.
func (in *inserter) checksView() bool { return in.Replace && in.views.hidesRows() }

// checkShown returns MySQL's error if REPLACE would have to delete a row that its view does not show.
func (in *inserter) checkShown(ctx context.Context, duplicates []duplicate) error {
	const hiddenRow = 3059
	for i := 0; i < len(duplicates) && in.checksView(); i++ {
		row, shown := duplicates[i].image, false
		// A row that has a duplicate has a unique key without NULL, and the shard key leads the query to its node.
		columns := in.identity
		if !in.keyless {
			columns = append(columns[:len(columns):len(columns)], in.table.ShardKey...)
		}
		condition := joined(columns, " AND ", func(column int) string {
			if kind := in.table.Columns[column].Type.Kind; kind == types.JSON || kind == types.Geometry {
				return "TRUE"
			}
			return in.table.Columns[column].Type.ExactSQL(in.exposedColumn(column)) + " <=> " +
				types.StringType(0, types.Binary, types.Coercible).FieldSQL(row[column]) + in.byKey(row, column)
		})
		err := in.Query(ctx, Query{SQL: "SELECT 1 FROM " + in.exposed() + " WHERE " + condition},
			func([]types.Value) error {
				shown = true
				return nil
			})
		if err != nil {
			return err
		}
		if !shown {
			return sqlerr.New(hiddenRow,
				"REPLACE cannot be executed as it requires deleting rows that are not in the view")
		}
	}
	return nil
}

// byKey returns a further condition on a column that an index can serve, unless its literal depends on the time zone.
func (in *inserter) byKey(row image, column int) string {
	kind := in.table.Columns[column].Type.Kind
	if row[column] == nil || !kind.IsInteger() && !kind.IsText() {
		return ""
	}
	return " AND " + in.exposedColumn(column) + " = " + in.literal(row, column)
}

// exposed returns the view as a derived table that also has all its table's columns.
func (in *inserter) exposed() string {
	var columns, names []string
	for i, column := range in.table.Columns {
		columns, names = append(columns, lex.QuoteName(column.Name)), append(names, fmt.Sprint("shoal_", i))
	}
	all := func(viewLevel) bool { return true }
	return in.Text.InClientCharset(in.views.derived("", lex.QuoteName(in.alias), columns, names, all))
}

// exposedColumn returns SQL for one of the table's columns, in a query of [inserter.exposed].
func (in *inserter) exposedColumn(column int) string {
	return fmt.Sprint(in.Text.Quote(in.alias), ".shoal_", column)
}

// loadTarget returns a LOAD DATA through a view as one into the view's table, and that table with the views above it.
func (w *Writer) loadTarget(l *syntax.Load, view *schema.Table) (*syntax.Load, target, error) {
	t, err := tableTarget(w.Snapshot, view, l.Target.Table).resolved(w.Snapshot, 0, l.Text.Mode)
	if err != nil {
		return nil, t, err
	}
	l.ParseOptions()
	text, tw := l.Text, w.of(t.layout)
	if text.Is(1, "XML") || slices.ContainsFunc(t.views, func(l viewLevel) bool { return l.joins }) {
		return nil, t, sqlerr.Unsupported("LOAD XML through a view, or LOAD DATA through one that has a join")
	}
	edits := rewrite.New(text.Text)
	edits.Replace(lex.Span{From: text.Find(0, "INTO", "TABLE") + 2, To: l.Body}, tw.tableName())
	for _, reference := range slices.Concat(text.References(l.List), text.References(l.Set)) {
		if column := t.column(reference); column >= 0 {
			edits.Replace(reference.Span, tw.name(column))
		}
	}
	// The view's columns are all the table's own, or the validator would have refused to load them all.
	switch {
	case l.List.From == 0:
		edits.Insert(cmp.Or(l.Set.From, len(text.Tokens)+1)-1, " ("+tw.names(t.columns)+") ")
	case l.List.Empty():
		edits.Insert(l.List.From, tw.names(t.columns))
	}
	rewritten, err := text.Rescan(string(edits.SQL()))
	if err == nil {
		l, err = syntax.ParseLoad(rewritten)
	}
	base := tableTarget(w.Snapshot, t.table, t.table.Table)
	base.views = t.views
	for i := 0; i < len(base.views) && !view.ViewChecked; i++ {
		base.views[i].checked = false // unlike INSERT, LOAD DATA then ignores the options of the views below
	}
	return l, base, err
}

// throughView rewords what a node says of a column without a default, if the client wrote through a view.
func (t *target) throughView(code uint16, message string) (uint16, string) {
	if t.views == nil || code != mysql.ER_NO_DEFAULT_FOR_FIELD || !strings.HasPrefix(message, "Field ") {
		return code, message
	}
	return mysql.ER_NO_DEFAULT_FOR_VIEW_FIELD,
		"Field of view '" + t.views[0].String() + "' underlying table doesn't have a default value"
}

// errorThroughView is [target.throughView] for an error.
func (t *target) errorThroughView(err error) error {
	if !sqlerr.Is(err, mysql.ER_NO_DEFAULT_FOR_FIELD) {
		return err
	}
	e := *sqlerr.From(err)
	e.Code, e.Message = t.throughView(e.Code, e.Message)
	return &e
}
