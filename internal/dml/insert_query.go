package dml

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// selectedRows turns the rows of an INSERT's query into new rows.
type selectedRows struct {
	*inserter
	// given is the number of values for a row. The others are for the assignments for a duplicate.
	given  int
	copied copiedColumns
	queue  *rowQueue
	taken  int
}

// addSelected stores the query's rows. It reads them all first, unless they depend on what storing the earlier ones
// does.
func (in *inserter) addSelected(ctx context.Context) error {
	s := &selectedRows{inserter: in, given: len(in.listed) - in.added, queue: newRowQueue(in.Conns)}
	defer func() { s.queue.Close() }()
	query := Query{SQL: in.querySQL(), Ignore: in.Ignore}
	query.AsText = slices.DeleteFunc(consecutive(0, s.given), func(i int) bool {
		return !takesText(&in.table.Columns[in.listed[i]])
	})
	// MySQL also reads all rows first if they come from the table itself.
	read, _ := in.Text.Reads(in.Select, in.Snapshot) // the query reports a view that cannot be read
	dependsOnRows := (in.FunctionsReadTarget || in.triggers != nil) && in.needsEngine(in.Select) &&
		!slices.Contains(read, in.table)
	query.Interleaved = dependsOnRows && in.LocksGaps
	err := in.Query(ctx, query, func(values []types.Value) error {
		if err := s.enqueue(values); err != nil || !query.Interleaved {
			return err
		}
		return s.store(ctx)
	})
	if err != nil {
		return err
	}
	if dependsOnRows && s.queue.Len() > 1 {
		return errFunctionReadsTarget
	}
	return in.LendVariables(ctx, func() error { return s.store(ctx) })
}

func (s *selectedRows) enqueue(values []types.Value) error {
	width := s.given
	if s.upsert != nil {
		width += len(s.upsert.sources)
	}
	if len(values) != width { // not every dialect checks this when it prepares
		return sqlerr.New(mysql.ER_WRONG_VALUE_COUNT_ON_ROW, "Column count doesn't match value count at row 1")
	}
	fields := make([][]byte, len(values))
	for i, v := range values {
		var column *schema.Column
		if i < s.given {
			column = &s.table.Columns[s.listed[i]]
			if s.taken+s.queue.Len() == 0 && !s.Text.Mode.MariaDB && selectsColumn(s.Text, s.Select, i) {
				s.copied.record(column, v.Type)
			}
		}
		sql, err := ValueLiteral(v, column)
		if err != nil {
			return err
		}
		fields[i] = []byte(sql)
	}
	return s.queue.Add(fields)
}

// store empties the queue.
func (s *selectedRows) store(ctx context.Context) error {
	for s.queue.Len() > 0 {
		taken, err := s.queue.Take(batchRows, batchBytes)
		if err != nil {
			return err
		}
		rows := make([]*row, len(taken))
		for i, fields := range taken {
			values := make([]string, len(fields))
			for n, field := range fields {
				values[n] = string(field)
			}
			s.taken++
			rows[i] = s.newRow(s.taken, s.queue.Len()+len(rows)-i-1, values[:s.given:s.given])
			rows[i].sources = values[s.given:]
		}
		if err := s.add(ctx, rows); err != nil {
			return s.copied.translate(err)
		}
	}
	s.queue.Close()
	s.queue = newRowQueue(s.Conns)
	return nil
}

// querySQL returns the query, with the columns that the assignments for a duplicate use after its own.
func (in *inserter) querySQL() string {
	text, query := in.Text, in.Select
	if in.upsert == nil || len(in.upsert.sources) == 0 {
		return text.Source(query)
	}
	for text.Is(query.From, "(") && text.Close(query.From) == query.To-1 {
		query = lex.Span{From: query.From + 1, To: query.To - 1}
	}
	sources := joined(in.upsert.sources, "", func(r syntax.Reference) string { return ", " + text.Source(r.Span) })
	at := text.FindClause(query.From, "FROM", "TABLE")
	if text.Is(at, "TABLE") {
		sources = "SELECT *" + sources
	}
	edits := rewrite.New(text.Text)
	edits.Replace(lex.At(at), sources+" FROM")
	return edits.Span(query)
}

// subqueriesAtOnce bounds the select list of the query that evaluates subqueries.
const subqueriesAtOnce = 50

// evaluateSubqueries returns the edits that put values in place of the expressions' subqueries, in order.
// An expression that needs the engine is replaced whole.
func (in *inserter) evaluateSubqueries(
	ctx context.Context, expressions []lex.Span,
) (edits []rewrite.Edit, err error) {
	text := in.Text
	correlated := sqlerr.Unsupported(
		"a subquery across nodes or a stored function that depends on the row being inserted")
	for _, expression := range expressions {
		needsEngine := in.needsEngine(expression)
		if !text.HasQuery(expression) && !needsEngine {
			continue
		}
		parts, ok := text.Subqueries(expression)
		if !ok || needsEngine {
			parts = []lex.Span{expression}
		}
		for _, part := range parts {
			for i := part.From; i < part.To; i++ {
				if text.Is(i, "VALUES", "(") {
					return nil, correlated
				}
			}
			edits = append(edits, rewrite.Edit{Span: part})
		}
	}
	for some := range slices.Chunk(edits, subqueriesAtOnce) {
		sql := "SELECT " + joined(some, ", ", func(edit rewrite.Edit) string { return text.Source(edit.Span) })
		err := in.Query(ctx, Query{SQL: sql, Ignore: in.Ignore}, func(values []types.Value) (err error) {
			for i := 0; i < len(values) && err == nil; i++ {
				some[i].SQL, err = ValueLiteral(values[i], nil)
			}
			return err
		})
		if sqlerr.Is(err, mysql.ER_BAD_FIELD_ERROR) {
			return nil, correlated
		}
		if err != nil {
			return nil, err
		}
	}
	return edits, nil
}
