package catalog

import (
	"bytes"
	"context"
	"regexp"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Temporary describes a temporary table of the home node's connection, whose results must be in
// UTF-8. It returns nil if the name is not that of a temporary table.
func Temporary(ctx context.Context, conns *shards.Conns, name schema.Name) (*schema.Table, error) {
	quoted := lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
	created, err := conns.Fetch(ctx, schema.Home, "SHOW CREATE TABLE "+quoted)
	if sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE) || sqlerr.Is(err, mysql.ER_BAD_DB_ERROR) {
		return nil, nil
	} else if err != nil || !bytes.HasPrefix(created.Rows[0][1], []byte("CREATE TEMPORARY ")) {
		return nil, err
	}
	// information_schema does not list temporary tables.
	shown, err := conns.Fetch(ctx, schema.Home, "SHOW FULL COLUMNS FROM "+quoted)
	if err != nil {
		return nil, err
	}
	table := &schema.Table{Name: name, Placement: schema.Single, Rows: -1}
	for _, fields := range shown.Rows {
		table.Columns = append(table.Columns, columnOf(asSelected(fields)))
	}
	return table, nil
}

var (
	declaredType = regexp.MustCompile(`^(\w+)(?:\((\d+)(?:,(\d+))?\))?`)
	// impliedSizes are the lengths and precisions of the types that are declared without.
	impliedSizes = map[string]string{
		"tinyint": "3", "smallint": "5", "mediumint": "7", "int": "10", "bigint": "19", "bigint unsigned": "20",
		"float": "12", "double": "22",
		"tinytext": "255", "text": "65535", "mediumtext": "16777215", "longtext": "4294967295", "enum": "255",
		"set":      "16383",
		"tinyblob": "255", "blob": "65535", "mediumblob": "16777215", "longblob": "4294967295",
	}
)

// asSelected turns a row of SHOW FULL COLUMNS into one of selectColumns.
func asSelected(shown row) row {
	const name, declared, collation, nullable, byDefault, extra = 0, 1, 2, 3, 5, 6
	parts := declaredType.FindSubmatch(shown[declared])
	dataType, size, scale := string(parts[1]), parts[2], parts[3]
	if kinds[dataType].IsTemporal() {
		size, scale = nil, size
	} else if size == nil || integerBits[dataType] > 0 {
		size = []byte(impliedSizes[dataType])
		if strings.HasPrefix(shown.text(declared), "bigint unsigned") {
			size = []byte(impliedSizes["bigint unsigned"])
		}
	}
	return row{
		fieldName: shown[name], fieldDataType: parts[1], fieldColumnType: shown[declared], fieldCharacters: size,
		fieldPrecision: size, fieldScale: scale, fieldCollation: shown[collation], fieldNullable: shown[nullable],
		fieldExtra: shown[extra], fieldDefault: shown[byDefault],
	}
}
