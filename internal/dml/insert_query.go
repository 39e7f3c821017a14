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

// addSelected stores the query's rows. It reads them all first, since the query may read the table.
func (in *inserter) addSelected(ctx context.Context) error {
	queue := newRowQueue(in.Conns)
	defer queue.Close()
	given := len(in.listed) - in.added
	width := given
	if in.upsert != nil {
		width += len(in.upsert.sources)
	}
	var fields [][]byte
	var copied copiedColumns
	asText := slices.DeleteFunc(consecutive(0, given), func(i int) bool {
		return !takesText(&in.table.Columns[in.listed[i]])
	})
	query := Query{SQL: in.querySQL(), AsText: asText, Ignore: in.Ignore}
	err := in.Query(ctx, query, func(values []types.Value) error {
		if len(values) != width { // not every dialect checks this when it prepares
			return sqlerr.New(mysql.ER_WRONG_VALUE_COUNT_ON_ROW, "Column count doesn't match value count at row 1")
		}
		fields = fields[:0]
		for i, v := range values {
			var column *schema.Column
			if i < given {
				column = &in.table.Columns[in.listed[i]]
				if queue.Len() == 0 && !in.Text.Mode.MariaDB && selectsColumn(in.Text, in.Select, i) {
					copied.record(column, v.Type)
				}
			}
			sql, err := valueLiteral(v, column)
			if err != nil {
				return err
			}
			fields = append(fields, []byte(sql))
		}
		return queue.Add(fields)
	})
	if err != nil {
		return err
	}
	if queue.Len() > 1 && in.functionReads(in.table) {
		return errFunctionReadsTarget
	}
	return in.LendVariables(ctx, func() error {
		for number := 1; queue.Len() > 0; {
			taken, err := queue.Take(batchRows, batchBytes)
			if err != nil {
				return err
			}
			rows := make([]*row, len(taken))
			for i, fields := range taken {
				values := make([]string, len(fields))
				for n, field := range fields {
					values[n] = string(field)
				}
				rows[i] = in.newRow(number, queue.Len()+len(rows)-i-1, values[:given:given])
				rows[i].sources, number = values[given:], number+1
			}
			if err := in.add(ctx, rows); err != nil {
				return copied.translate(err)
			}
		}
		return nil
	})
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
func (in *inserter) evaluateSubqueries(
	ctx context.Context, expressions []lex.Span,
) (edits []rewrite.Edit, err error) {
	text := in.Text
	correlated := sqlerr.Unsupported("a subquery across nodes that depends on the row being inserted")
	for _, expression := range expressions {
		if !text.HasQuery(expression) {
			continue
		}
		parts, ok := text.Subqueries(expression)
		if !ok {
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
				some[i].SQL, err = valueLiteral(values[i], nil)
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
