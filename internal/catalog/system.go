package catalog

import (
	"context"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// SystemTable describes a table or view of a system database, whose name is folded, as a single table.
func SystemTable(ctx context.Context, conns *shards.Conns, name schema.Name) (*schema.Table, error) {
	table, err := shownTable(ctx, conns, name)
	if err != nil {
		return nil, err
	}
	table.Unversioned = true

	// A view's column may be an expression, whose collation is stronger or weaker than that of a stored column.
	asked, ranks := make([]string, len(table.Columns)), make([]int, len(table.Columns))
	fields := make([]any, len(ranks))
	for i, column := range table.Columns {
		asked[i], fields[i] = "COERCIBILITY(t."+lex.QuoteName(column.Name)+")", &ranks[i]
	}
	sql := "SELECT " + strings.Join(asked, ", ") + " FROM (SELECT 1) one LEFT JOIN " + quote(name) + " t ON FALSE"
	if err := conns.FetchRow(ctx, shards.SingleTables, sql, fields...); err != nil {
		return nil, err
	}
	for i, rank := range ranks {
		if t := &table.Columns[i].Type; t.Kind == types.String {
			t.Coercibility = types.Coercibility(rank)
		}
	}
	return table, nil
}
