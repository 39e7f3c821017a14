package catalog

import (
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// Scope is a set of tables: one table, all of a database if Table is empty, or [Everything]. Its names are folded.
type Scope schema.Name

// Everything is the scope of all tables.
var Everything Scope

// Contains reports whether the scope includes a table, or all of a database.
func (s Scope) Contains(name schema.Name) bool {
	return s == Everything || s.Database == name.Database && (s.Table == "" || s.Table == name.Table)
}

// Where returns the scope as a predicate on table_schema and table_name, which is what both information_schema and
// the catalog's tables call those columns.
func (s Scope) Where() string {
	switch {
	case s == Everything:
		return "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema', 'shoal')"
	case s.Table == "":
		return "table_schema = " + types.TextSQL(s.Database)
	}
	return "table_schema = " + types.TextSQL(s.Database) + " AND table_name = " + types.TextSQL(s.Table)
}

// Values returns the database and the table as two values for an INSERT.
func (s Scope) Values() string { return types.TextSQL(s.Database) + ", " + types.TextSQL(s.Table) }

// nameOf returns the database and the table that begin a row.
func nameOf(row shards.Row) schema.Name {
	return schema.Name{Database: row.Text(0), Table: row.Text(1)}
}
