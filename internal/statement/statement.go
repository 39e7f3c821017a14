// Package statement reads the parts of a write or a schema change that decide which nodes it goes to.
//
// Such statements reach the nodes as the client wrote them and MySQL judges their syntax, so this
// works on tokens and builds no tree.
package statement

import (
	"cmp"
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Statement is a client's statement, with what it takes to read the names and values in it.
type Statement struct {
	*lex.Text
	// Database is the client's default database, or empty.
	Database string
	Charsets lex.Charsets
}

// Span is the tokens from From up to but excluding To.
type Span struct{ From, To int }

// Scan reads SQL that a node printed, which is in UTF-8.
func Scan(sql, database string, mode lex.Mode) (Statement, error) {
	s := Statement{
		new(lex.Text), database, lex.Charsets{Client: types.Utf8mb4Default, Connection: types.Utf8mb4Default},
	}
	return s, s.Scan([]byte(sql), mode)
}

// From returns the span from token i to the end.
func (s Statement) From(i int) Span { return Span{i, len(s.Tokens)} }

// Source returns the SQL of a span.
func (s Statement) Source(span Span) string { return string(s.Append(nil, span.From, span.To)) }

// Skip returns the place after the words if they stand at i, and otherwise i.
func (s Statement) Skip(i int, words ...string) int {
	if s.Is(i, words...) {
		return i + len(words)
	}
	return i
}

// IsAny reports whether token i is one of the keywords, and not a name that follows a dot.
func (s Statement) IsAny(i int, words ...string) bool {
	for _, word := range words {
		if s.Is(i, word) {
			return !s.Is(i-1, ".")
		}
	}
	return false
}

// Split cuts a span at its commas outside parentheses.
func (s Statement) Split(span Span) []Span {
	if span.From >= span.To {
		return nil
	}
	var parts []Span
	for i, depth := span.From, 0; i < span.To; i++ {
		switch s.SQL[s.Tokens[i].Start] {
		case '(':
			depth++
		case ')':
			depth--
		case ',':
			if depth == 0 {
				parts, span.From = append(parts, Span{span.From, i}), i+1
			}
		}
	}
	return append(parts, span)
}

// List returns the items of the parenthesized list at i, and the place after it.
func (s Statement) List(i int) (items []Span, next int, err error) {
	end := s.Close(i)
	if !s.Is(i, "(") || end < 0 {
		return nil, i, s.SyntaxError(i)
	}
	return s.Split(Span{i + 1, end}), end + 1, nil
}

// Identifier returns the name at token i in UTF-8.
func (s Statement) Identifier(i int) string {
	return string(types.Transcode([]byte(s.Name(i)), s.Charsets.Client, types.Utf8mb4Default))
}

// Identifiers returns the name with which each span begins.
func (s Statement) Identifiers(spans []Span) []string {
	names := make([]string, len(spans))
	for i, span := range spans {
		names[i] = s.Identifier(span.From)
	}
	return names
}

// TableName returns the table named at token i, and the place after it.
func (s Statement) TableName(i int) (name schema.Name, next int, err error) {
	qualified := s.Is(i+1, ".")
	switch {
	case !s.IsName(i) || qualified && !s.IsName(i+2):
		return name, i, s.SyntaxError(i)
	case qualified:
		name, next = schema.Name{Database: s.Identifier(i), Table: s.Identifier(i + 2)}, i+3
	case s.Database == "":
		return name, i, sqlerr.New(mysql.ER_NO_DB_ERROR, "No database selected")
	default:
		name, next = schema.Name{Database: s.Database, Table: s.Identifier(i)}, i+1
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
func (s Statement) Quote(name string) string { return lex.QuoteName(s.InClientCharset(name)) }

// InClientCharset converts SQL from UTF-8.
func (s Statement) InClientCharset(sql string) string {
	return string(types.Transcode([]byte(sql), types.Utf8mb4Default, s.Charsets.Client))
}

// QuoteTable returns a table's full name as SQL in the client's character set.
func (s Statement) QuoteTable(name schema.Name) string {
	return s.Quote(name.Database) + "." + s.Quote(name.Table)
}

// Refuse returns the error that MySQL finds in the statement without running it or, if it finds
// none, the given one.
func (s Statement) Refuse(ctx context.Context, conns *shards.Conns, refusal error) error {
	return cmp.Or(s.Check(ctx, conns), refusal)
}

// Check returns the error that MySQL finds in the statement without running it, if any.
func (s Statement) Check(ctx context.Context, conns *shards.Conns) error {
	if _, err := conns.Describe(ctx, s.SQL); !sqlerr.Is(err, mysql.ER_UNSUPPORTED_PS) {
		return err
	}
	return nil
}

// CheckWritable refuses a change to a database that is not the user's.
func CheckWritable(snapshot *schema.Snapshot, database string) error {
	switch {
	case snapshot.Fold(schema.Name{Database: database}).Database == schema.CatalogDatabase:
		return sqlerr.New(mysql.ER_DBACCESS_DENIED_ERROR, "Access denied to database '%s', which holds Shoal's catalog",
			database)
	case snapshot.IsSystem(database):
		return sqlerr.Unsupported("changes to the system database %s", database)
	}
	return nil
}
