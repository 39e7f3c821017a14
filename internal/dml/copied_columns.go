package dml

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// copiedColumns lists the VARCHAR columns that a statement fills directly from other VARCHAR columns. MySQL reports a
// value that is too long there with another error than for a literal. The nodes get literals, so their error is
// translated.
type copiedColumns []string

// record adds a column that is filled from one of the given type, if both are such VARCHARs.
func (c *copiedColumns) record(column *schema.Column, from types.Type) {
	varies := func(t types.Type) bool { return t.Kind == types.String && !t.Has(types.FixedLength) }
	isShort := func(t types.Type) bool { return int(t.Length)*t.Collation.MaxBytes() < 256 }
	to := column.Type
	if varies(from) && varies(to) && !column.Large && from.Collation.Charset() == to.Collation.Charset() &&
		isShort(from) == isShort(to) {
		*c = append(*c, column.Name)
	}
}

func (c copiedColumns) translate(err error) error {
	if !sqlerr.Is(err, mysql.ER_DATA_TOO_LONG) {
		return err
	}
	rest := strings.TrimPrefix(sqlerr.From(err).Message, "Data too long")
	if !slices.ContainsFunc(c, func(name string) bool { return strings.HasPrefix(rest, " for column '"+name+"'") }) {
		return err
	}
	return sqlerr.New(mysql.WARN_DATA_TRUNCATED, "Data truncated%s", rest)
}

// selectsColumn reports whether the value at some place in a query's rows is a column as it stands.
func selectsColumn(text syntax.Input, query lex.Span, place int) bool {
	if !text.Is(query.From, "SELECT") {
		return true // the rows are a table's, or pass through a temporary one
	}
	items := text.Split(lex.Span{From: query.From + 1, To: min(query.To, text.FindClause(query.From, "FROM"))})
	if place >= len(items) || text.Is(items[place].To-1, "*") {
		return true
	}
	_, isColumn := text.ReferenceIn(items[place])
	return isColumn
}
