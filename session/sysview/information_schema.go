package sysview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// correctedView says what has to be corrected in a view of information_schema.
type correctedView struct {
	// database is the column by which Shoal's own databases are hidden.
	database string
	// key identifies a row, and totals supply the columns that differ from node to node.
	key    []string
	totals []totalsSource
}

type totalsSource struct {
	columns []string
	add     func(*Views, *stmt.Context, []*schema.Table, totals) error
}

var (
	sizeTotals = totalsSource{
		append([]string{"AVG_ROW_LENGTH", "UPDATE_TIME"}, summedSizes...), (*Views).addSizes,
	}
	nextIDTotals      = totalsSource{[]string{"AUTO_INCREMENT"}, (*Views).addNextIDs}
	cardinalityTotals = totalsSource{[]string{"CARDINALITY"}, (*Views).addCardinalities}
)

var correctedViews = map[string]correctedView{
	"TABLES":                       {"TABLE_SCHEMA", tableKey, []totalsSource{sizeTotals, nextIDTotals}},
	"PARTITIONS":                   {"TABLE_SCHEMA", tableKey, []totalsSource{sizeTotals}},
	"STATISTICS":                   {"TABLE_SCHEMA", indexKey, []totalsSource{cardinalityTotals}},
	"SCHEMATA":                     {database: "SCHEMA_NAME"},
	"COLUMNS":                      {database: "TABLE_SCHEMA"},
	"VIEWS":                        {database: "TABLE_SCHEMA"},
	"KEY_COLUMN_USAGE":             {database: "TABLE_SCHEMA"},
	"TABLE_CONSTRAINTS":            {database: "TABLE_SCHEMA"},
	"REFERENTIAL_CONSTRAINTS":      {database: "CONSTRAINT_SCHEMA"},
	"CHECK_CONSTRAINTS":            {database: "CONSTRAINT_SCHEMA"},
	"ROUTINES":                     {database: "ROUTINE_SCHEMA"},
	"SCHEMATA_EXTENSIONS":          {database: "SCHEMA_NAME"},
	"TABLES_EXTENSIONS":            {database: "TABLE_SCHEMA"},
	"COLUMNS_EXTENSIONS":           {database: "TABLE_SCHEMA"},
	"VIEW_TABLE_USAGE":             {database: "VIEW_SCHEMA"},
	"TABLE_CONSTRAINTS_EXTENSIONS": {database: "CONSTRAINT_SCHEMA"},
	"EVENTS":                       {database: "EVENT_SCHEMA"},
	"TRIGGERS":                     {database: "TRIGGER_SCHEMA"},
}

// correctedQuery returns the query for a view of information_schema, in place of the table at token i. It corrects only
// the columns that the statement may read, since that takes a request to every node.
func (v *Views) correctedQuery(c *stmt.Context, name string, i int) (string, error) {
	view, found := correctedViews[name], totals{}
	matching := sync.OnceValues(func() ([]*schema.Table, error) { return matchingTables(c, i) })
	for _, source := range view.totals {
		if !mayRead(c.Text, source.columns) {
			continue
		}
		tables, err := matching()
		if err == nil {
			err = source.add(v, c, tables, found)
		}
		if err != nil {
			return "", err
		}
	}
	from := " FROM information_schema." + name
	list := []string{"*"}
	if len(found) > 0 {
		columns, err := c.Describe([]byte("SELECT *" + from))
		if err != nil {
			return "", err
		}
		list = nil
		for _, column := range columns {
			list = append(list, correctedColumn(column.Name, view.key, found[column.Name]))
		}
	}
	sql := "SELECT " + strings.Join(list, ", ") + from
	if !asksForOwnDatabase(c) {
		sql += fmt.Sprintf(" WHERE %s NOT REGEXP _utf8mb4'(?-i)%s'", view.database, ownDatabases)
	}
	return sql, nil
}

// idUseQuery returns the query for sys.schema_auto_increment_columns, which shows how near each table is to its last
// id.
func (v *Views) idUseQuery(c *stmt.Context, i int) (string, error) {
	tables, err := matchingTables(c, i)
	found := totals{}
	if err == nil {
		err = v.addNextIDs(c, tables, found)
	}
	next := correctedColumn("auto_increment", tableKey, found["AUTO_INCREMENT"])
	return fmt.Sprintf(
		"SELECT *, auto_increment / max_value auto_increment_ratio FROM (SELECT table_schema, table_name, "+
			"column_name, data_type, column_type, is_signed, is_unsigned, max_value, %s FROM sys.%s "+
			"WHERE table_schema NOT REGEXP _utf8mb4'(?-i)%s') ids ORDER BY auto_increment_ratio DESC, max_value "+
			"LIMIT 18446744073709551615", next, idUse, ownDatabases), err
}

func mayRead(text *lex.Text, columns []string) bool {
	for i := range text.Tokens {
		named := text.IsName(i) && slices.Contains(columns, strings.ToUpper(text.Name(i)))
		if named || text.Is(i, "*") && !text.Is(i-1, "(") || text.IsAny(i, "TABLE", "NATURAL") {
			return true
		}
	}
	return false
}

func correctedColumn(name string, key []string, values map[string]any) string {
	name = lex.QuoteName(name)
	if len(values) == 0 {
		return name
	}
	var cases strings.Builder
	for _, row := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&cases, " WHEN '%s' THEN '%v'", row, values[row])
	}
	as := "UNSIGNED"
	if strings.Contains(name, "_TIME") {
		as = "DATETIME"
	}
	return fmt.Sprintf("CAST(CASE %s%s ELSE %s END AS %s) %[3]s", rowKeySQL(key), &cases, name, as)
}

// ownDatabases matches the catalog's database and the scratch databases of schema changes.
const ownDatabases = "^" + schema.CatalogDatabase + "($|_job_)"

func isOwnDatabase(c *stmt.Context, name string) bool {
	return strings.HasPrefix(name, schema.CatalogDatabase) && c.Catalog.Snapshot().IsSystem(name)
}

// asksForOwnDatabase reports whether the client is looking for what is otherwise left out of lists.
func asksForOwnDatabase(c *stmt.Context) bool {
	return isOwnDatabase(c, c.Database()) || slices.ContainsFunc(c.Text.Literals, func(i int32) bool {
		return c.Text.Kind(int(i)) == lex.String && isOwnDatabase(c, string(c.Text.Unquoted(int(i))))
	})
}
