package syntax

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Identifier returns the name at token i in UTF-8.
func (in Input) Identifier(i int) string {
	return string(types.Transcode([]byte(in.Name(i)), in.Charsets.Client, types.Utf8mb4Default))
}

// Identifiers returns the name with which each span begins.
func (in Input) Identifiers(spans []lex.Span) []string {
	names := make([]string, len(spans))
	for i, span := range spans {
		names[i] = in.Identifier(span.From)
	}
	return names
}

// TableName returns the table named at token i, and the place after it.
func (in Input) TableName(i int) (name schema.Name, next int, err error) {
	qualified := in.Is(i+1, ".")
	switch {
	case !in.IsName(i) || qualified && !in.IsName(i+2):
		return name, i, in.SyntaxError(i)
	case qualified:
		name, next = schema.Name{Database: in.Identifier(i), Table: in.Identifier(i + 2)}, i+3
	case in.Database == "":
		return name, i, sqlerr.New(mysql.ER_NO_DB_ERROR, "No database selected")
	default:
		name, next = schema.Name{Database: in.Database, Table: in.Identifier(i)}, i+1
	}
	if !isValidName(name.Table) {
		return name, next, sqlerr.New(mysql.ER_WRONG_TABLE_NAME, "Incorrect table name '%s'", name.Table)
	}
	return name, next, CheckDatabaseName(name.Database)
}

// CheckDatabaseName returns MySQL's error for a name that no database can have.
func CheckDatabaseName(name string) error {
	if !isValidName(name) {
		return sqlerr.New(mysql.ER_WRONG_DB_NAME, "Incorrect database name '%s'", name)
	}
	return nil
}

func isValidName(name string) bool {
	return name != "" && string(types.Transcode([]byte(name), types.Utf8mb4Default, types.Utf8mb3GeneralCI)) == name
}

// Quote returns a name as SQL in the client's character set.
func (in Input) Quote(name string) string { return lex.QuoteName(in.InClientCharset(name)) }

// InClientCharset converts SQL from UTF-8.
func (in Input) InClientCharset(sql string) string {
	return string(types.Transcode([]byte(sql), types.Utf8mb4Default, in.Charsets.Client))
}

// QuoteTable returns a table's full name as SQL in the client's character set.
func (in Input) QuoteTable(name schema.Name) string {
	return in.Quote(name.Database) + "." + in.Quote(name.Table)
}

// ObjectName is the name of a table, view or stored program in a tree.
type ObjectName struct {
	// Span is empty if no name could be read.
	lex.Span
	// Name is in the default database unless Qualified is set.
	Name      schema.Name
	Qualified bool
	// Err is MySQL's error for a name that is missing or invalid, or that lacks a database.
	Err error
}

func (in Input) objectName(i int) ObjectName {
	i = min(i, len(in.Tokens))
	name, next, err := in.TableName(i)
	return ObjectName{Span: between(i, next), Name: name, Qualified: in.Is(i+1, "."), Err: err}
}

// In returns the name as it would be with another default database.
func (n ObjectName) In(database string) schema.Name {
	if n.Qualified {
		return n.Name
	}
	return schema.Name{Database: database, Table: n.Name.Table}
}

// objectNames reads names that are separated by commas, up to the first that has an error.
func (in Input) objectNames(i int) []ObjectName {
	var names []ObjectName
	for {
		name := in.objectName(i)
		names = append(names, name)
		if name.Err != nil || !in.Is(name.To, ",") {
			return names
		}
		i = name.To + 1
	}
}
