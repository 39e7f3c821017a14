package catalog

import (
	"bytes"
	"context"
	"regexp"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Temporary describes a temporary table of the home node's connection, whose results must be in
// UTF-8. It returns nil if the name is not that of a temporary table.
func Temporary(ctx context.Context, conns *shards.Conns, name schema.Name) (*schema.Table, error) {
	quoted := quote(name)
	created, err := conns.Fetch(ctx, shards.SingleTables, "SHOW CREATE TABLE "+quoted)
	if sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE) || sqlerr.Is(err, mysql.ER_BAD_DB_ERROR) {
		return nil, nil
	}
	if err != nil || !bytes.HasPrefix(created.Rows[0][1], []byte("CREATE TEMPORARY ")) {
		return nil, err
	}
	return shownTable(ctx, conns, name)
}

// shownTable describes a table of the home node's as a single table. It uses SHOW, because information_schema does not
// list temporary tables.
func shownTable(ctx context.Context, conns *shards.Conns, name schema.Name) (*schema.Table, error) {
	shown, err := conns.Fetch(ctx, shards.SingleTables, "SHOW FULL COLUMNS FROM "+quote(name))
	if err != nil {
		return nil, err
	}
	table := &schema.Table{Name: name, Placement: schema.Single, Rows: -1}
	for _, fields := range shown.Rows {
		column, err := describedColumn(fields)
		if err != nil {
			return nil, err
		}
		table.Columns = append(table.Columns, columnOf(column))
	}
	return table, nil
}

var (
	declaredType = regexp.MustCompile(`^(\w+)(?:\((\d+)(?:,(\d+))?\))?`)
	// impliedSizes are the lengths and precisions of the types that are declared without.
	impliedSizes = map[string]int64{
		"tinyint": 3, "smallint": 5, "mediumint": 7, "int": 10, "bigint": 19, "bigint unsigned": 20,
		"float": 12, "double": 22, "enum": 255, "set": 16383,
		"tinytext": 255, "text": 65535, "mediumtext": 16777215, "longtext": 4294967295,
		"tinyblob": 255, "blob": 65535, "mediumblob": 16777215, "longblob": 4294967295,
	}
)

// describedColumn reads a row of SHOW FULL COLUMNS.
func describedColumn(shown shards.Row) (columnRow, error) {
	const name, declared, collation, nullable, defaultValue, extra = 0, 1, 2, 3, 5, 6
	parts := declaredType.FindSubmatch(shown[declared])
	r := columnRow{
		name: shown.Text(name), dataType: string(parts[1]), columnType: shown.Text(declared),
		collation: shown.Text(collation), nullable: shown.Text(nullable), extra: shown.Text(extra),
		defaultValue: shown.Text(defaultValue), hasDefault: shown[defaultValue] != nil,
	}
	size, scale := parts[2], parts[3]
	if kinds[r.dataType].IsTemporal() {
		size, scale = nil, size
	}
	if err := (shards.Row{size, scale}).Scan(&r.precision, &r.scale); err != nil {
		return r, err
	}
	switch {
	case strings.HasPrefix(r.columnType, "bigint unsigned"):
		r.precision = impliedSizes["bigint unsigned"]
	case size == nil || integerBits[r.dataType] > 0:
		r.precision = impliedSizes[r.dataType]
	}
	r.characters, r.hasScale = r.precision, scale != nil
	return r, nil
}
