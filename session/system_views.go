package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The home node answers queries of information_schema. Where its view of things is not the cluster's,
// the view's name is replaced by a derived table that puts it right.

const informationSchema = "information_schema"

// systemView says what has to be put right in a view.
type systemView struct {
	// database is the column by which Shoal's own databases are hidden.
	database string
	// key identifies a row, and totals supply the columns that differ from node to node.
	key    []string
	totals []totalsSource
}

type totalsSource struct {
	columns []string
	add     func(*Session, context.Context, []*schema.Table, totals) error
}

var sizeTotals = totalsSource{append([]string{"AVG_ROW_LENGTH", "UPDATE_TIME"}, summedSizes...), (*Session).addSizes}

var systemViews = map[string]systemView{
	"TABLES": {
		"TABLE_SCHEMA", tableKey, []totalsSource{sizeTotals, {[]string{"AUTO_INCREMENT"}, (*Session).addNextIDs}},
	},
	"PARTITIONS": {"TABLE_SCHEMA", tableKey, []totalsSource{sizeTotals}},
	"STATISTICS": {"TABLE_SCHEMA", indexKey, []totalsSource{{[]string{"CARDINALITY"}, (*Session).addCardinalities}}},

	"SCHEMATA": {database: "SCHEMA_NAME"}, "COLUMNS": {database: "TABLE_SCHEMA"}, "VIEWS": {database: "TABLE_SCHEMA"},
	"KEY_COLUMN_USAGE": {database: "TABLE_SCHEMA"}, "TABLE_CONSTRAINTS": {database: "TABLE_SCHEMA"},
	"REFERENTIAL_CONSTRAINTS": {database: "CONSTRAINT_SCHEMA"}, "CHECK_CONSTRAINTS": {database: "CONSTRAINT_SCHEMA"},
	"ROUTINES": {database: "ROUTINE_SCHEMA"}, "TRIGGERS": {database: "TRIGGER_SCHEMA"},
	"PROCESSLIST": {},
}

// systemViewAt returns the upper-case name of the view in systemViews that token i names, or "", and
// the token at which that name starts.
func (s *Session) systemViewAt(text *lex.Text, i int) (view string, start int) {
	if !text.IsName(i) {
		return "", i
	}
	view, start = strings.ToUpper(text.Name(i)), i
	database := s.database
	if text.Is(i-1, ".") {
		database, start = text.Name(i-2), i-2
	}
	_, known := systemViews[view]
	if !known || !strings.EqualFold(database, informationSchema) &&
		(view != "PROCESSLIST" || database != "performance_schema") {
		return "", i
	}
	return view, start
}

// afterTables are the words that can follow a table's name and are not its alias.
var afterTables = []string{
	"WHERE", "JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "NATURAL", "STRAIGHT_JOIN", "ON", "USING", "GROUP",
	"HAVING", "WINDOW",
	"ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT", "INTO", "FOR", "LOCK", "SET",
}

// withClusterViews returns text, or a copy that reads the cluster's views in place of the home node's.
func (s *Session) withClusterViews(ctx context.Context, text *lex.Text) (*lex.Text, error) {
	derived := map[string]string{}
	var edit edits
	for i := range text.Tokens {
		view, start := s.systemViewAt(text, i)
		if view == "" {
			view, start = s.reportAt(text, i)
		}
		if view == "" {
			continue
		} else if text.Is(i+1, ".") { // it qualifies a column
			edit.replace(text, start, i, string(text.Raw(i)))
			continue
		} else if !text.IsAny(start-1, "FROM", "JOIN", "STRAIGHT_JOIN", ",", "(", "TABLE") {
			continue
		}
		if derived[view] == "" {
			var err error
			derived[view], err = s.clusterView(ctx, text, view)
			if err != nil {
				return nil, err
			}
		}
		sql := "(" + derived[view] + ")"
		if !text.IsName(i+1) || text.IsAny(i+1, afterTables...) {
			sql += " " + lex.QuoteName(text.Name(i))
		}
		if text.Is(start-1, "TABLE") {
			sql, start = "SELECT * FROM "+sql, start-1
		}
		edit.replace(text, start, i, sql)
	}
	return edit.apply(text)
}

// clusterView returns the query that stands in for a view, as far as text can tell the difference.
func (s *Session) clusterView(ctx context.Context, text *lex.Text, name string) (string, error) {
	if name == "PROCESSLIST" {
		return s.processListQuery(ctx), nil
	} else if r, ok := reports[name]; ok {
		return r.query(r.rows(s.engine, ctx, s.warn)), nil
	}
	view, found := systemViews[name], totals{}
	for _, source := range view.totals {
		if mayRead(text, source.columns) {
			if err := source.add(s, ctx, slices.Collect(maps.Values(s.engine.Catalog.Snapshot().Tables)),
				found); err != nil {
				return "", err
			}
		}
	}
	from := " FROM information_schema." + name
	list := []string{"*"}
	if len(found) > 0 {
		columns, err := s.conns.Describe(ctx, []byte("SELECT *"+from))
		if err != nil {
			return "", err
		}
		list = nil
		for _, column := range columns {
			list = append(list, amendedColumn(column.Name, view.key, found[column.Name]))
		}
	}
	sql := "SELECT " + strings.Join(list, ", ") + from
	if !s.asksForOwnDatabase(text) {
		sql += fmt.Sprintf(" WHERE NOT %s REGEXP _utf8mb4'(?-i)%s'", view.database, ownDatabases)
	}
	return sql, nil
}

func mayRead(text *lex.Text, columns []string) bool {
	for i := range text.Tokens {
		if text.IsName(i) && slices.Contains(columns, strings.ToUpper(text.Name(i))) ||
			text.Is(i, "*") && !text.Is(i-1, "(") || text.IsAny(i, "TABLE", "NATURAL") {
			return true
		}
	}
	return false
}

func amendedColumn(name string, key []string, values map[string]string) string {
	name = lex.QuoteName(name)
	if len(values) == 0 {
		return name
	}
	var sql strings.Builder
	for _, row := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&sql, " WHEN '%s' THEN '%s'", row, values[row])
	}
	as := "UNSIGNED"
	if strings.Contains(name, "_TIME") {
		as = "DATETIME"
	}
	return fmt.Sprintf("CAST(CASE %s%s ELSE %s END AS %s) %[3]s", rowKeySQL(key), &sql, name, as)
}

// ownDatabases matches the catalog's database and the scratch databases of schema changes.
const ownDatabases = "^" + schema.CatalogDatabase + "($|_job_)"

func (s *Session) isOwnDatabase(name string) bool {
	return strings.HasPrefix(name, schema.CatalogDatabase) && s.engine.Catalog.Snapshot().IsSystem(name)
}

// asksForOwnDatabase reports whether the client is looking for what is otherwise left out of lists.
func (s *Session) asksForOwnDatabase(text *lex.Text) bool {
	return s.isOwnDatabase(s.database) || slices.ContainsFunc(text.Literals, func(i int32) bool {
		return text.Kind(int(i)) == lex.String && s.isOwnDatabase(string(text.Unquoted(int(i))))
	})
}

func (s *Session) hideOwnDatabases(_ context.Context, text *lex.Text, shown *shards.Result) error {
	if !s.asksForOwnDatabase(text) {
		shown.Rows = slices.DeleteFunc(shown.Rows, func(row shards.Row) bool { return s.isOwnDatabase(string(row[0])) })
	}
	return nil
}

// edits collects replacements in a statement, from left to right.
type edits struct {
	sql    []byte
	copied int32
}

// replace puts sql in place of the tokens from first to last.
func (e *edits) replace(text *lex.Text, first, last int, sql string) {
	e.sql = append(append(append(append(e.sql, text.SQL[e.copied:text.Tokens[first].Start]...), ' '), sql...), ' ')
	e.copied = text.Tokens[last].End
}

// apply returns the changed statement, or text itself if nothing was replaced.
func (e *edits) apply(text *lex.Text) (*lex.Text, error) {
	if e.sql == nil {
		return text, nil
	}
	changed := new(lex.Text)
	return changed, changed.Scan(append(e.sql, text.SQL[e.copied:]...), text.Mode)
}
