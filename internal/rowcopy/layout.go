package rowcopy

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// A binary log gives a row's values by position, and a copy has only the columns that Shoal knows. So both depend on
// each node having just the catalog's columns, in the catalog's order.

// checkColumns fails if one of some nodes has other columns in a table than the catalog says.
func checkColumns(ctx context.Context, conns *shards.Conns, table *schema.Table, nodes []int) error {
	sql := "SELECT CONVERT(column_name USING utf8mb4) FROM information_schema.columns WHERE table_schema = " +
		types.TextSQL(table.Database) + " AND table_name = " + types.TextSQL(table.Table) + " ORDER BY ordinal_position"
	return shards.Each(nodes, func(node int) error {
		var names []string
		err := scan(ctx, conns, node, sql, func(fields shards.Row) error {
			names = append(names, fields.Text(0))
			return nil
		})
		if err != nil || len(names) == 0 || slices.EqualFunc(table.Columns, names, hasName) {
			return err
		}
		return sqlerr.New(mysql.ER_TABLE_DEF_CHANGED, "Table definition has changed: %s has the columns (%s) on a "+
			"node, which are not those of the home node when the move began", table.Name, strings.Join(names, ", "))
	})
}

func hasName(column schema.Column, name string) bool { return strings.EqualFold(column.Name, name) }

// loggedKinds has the kinds of column that each type in a binary log can stand for.
var loggedKinds = map[byte][]types.Kind{
	mysql.MYSQL_TYPE_TINY:       {types.Int, types.Uint},
	mysql.MYSQL_TYPE_SHORT:      {types.Int, types.Uint},
	mysql.MYSQL_TYPE_INT24:      {types.Int, types.Uint},
	mysql.MYSQL_TYPE_LONG:       {types.Int, types.Uint},
	mysql.MYSQL_TYPE_LONGLONG:   {types.Int, types.Uint},
	mysql.MYSQL_TYPE_NEWDECIMAL: {types.Numeric},
	mysql.MYSQL_TYPE_FLOAT:      {types.Float},
	mysql.MYSQL_TYPE_DOUBLE:     {types.Double},
	mysql.MYSQL_TYPE_BIT:        {types.Bit},
	mysql.MYSQL_TYPE_YEAR:       {types.Year},
	mysql.MYSQL_TYPE_DATE:       {types.Date},
	mysql.MYSQL_TYPE_DATETIME2:  {types.DateTime},
	mysql.MYSQL_TYPE_TIMESTAMP2: {types.Timestamp},
	mysql.MYSQL_TYPE_TIME2:      {types.Time},
	mysql.MYSQL_TYPE_VARCHAR:    {types.String},
	mysql.MYSQL_TYPE_BLOB:       {types.String},
	mysql.MYSQL_TYPE_STRING:     {types.String, types.Enum, types.Set},
	mysql.MYSQL_TYPE_JSON:       {types.JSON},
	mysql.MYSQL_TYPE_GEOMETRY:   {types.Geometry},
}

// hasLayout reports whether a binary log describes its rows with a table's columns, as far as it says.
func hasLayout(logged *replication.TableMapEvent, table *schema.Table) bool {
	if len(logged.ColumnType) != len(table.Columns) {
		return false
	}
	for i, column := range table.Columns {
		known, nullable := logged.Nullable(i)
		sameKind := slices.Contains(loggedKinds[logged.ColumnType[i]], column.Type.Kind)
		if !sameKind || known && nullable == column.NotNull {
			return false
		}
	}
	names := logged.ColumnNameString()
	return len(names) == 0 || slices.EqualFunc(table.Columns, names, hasName)
}
