// Package syntax reads schema statements, account statements and inserts into trees whose nodes know their tokens.
//
// [Parse] reads the first two kinds. Its tree has what Shoal needs to authorize a statement and to carry it out on the
// nodes. An INSERT may be megabytes of rows, so [ParseInsert] and [ParseLoad] read only as far as the caller needs.
// [Input] is the token cursor beneath them all.
//
// # Why not TiDB's tree
//
// These statements reach the nodes as the client wrote them, with a few spans replaced. TiDB's tree has no
// end positions to replace by, and printing it again would lose what its parser drops. That parser also
// rejects triggers, events, stored functions, spatial types, MariaDB's forms and Shoal's BROADCAST, all of
// which must pass. So it is used only for queries and expressions, which are spans here.
//
// # Leniency and errors
//
// A node decides whether a statement is valid. Parse therefore never fails: a clause that it does not know
// stays a span to be forwarded, and a statement that it does not know is an [Other]. Where a part that
// Shoal needs is malformed or unsupported, that part's Err field says so. The caller reports it on reaching
// the part, so that a missing privilege or table earlier in the statement is reported first.
//
// The lists that privileges depend on come from a scan of all tokens, so that an unknown clause cannot
// hide an entry. They may have too many entries, but never too few.
package syntax

import (
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// Statement is the root of a tree. It is a pointer to one of [Database], [CreateTable], [AlterTable],
// [Index], [RenameTables], [Drop], [Truncate], [TableCommand], [View], [Program], [DefineUsers],
// [DropUsers], [RenameUser], [SetPassword], [Grant], [ShowAccount], [CreateRoles], [SetRole], [SetDefaultRole] and
// [Other].
type Statement interface {
	Head() *Header
}

// Other is a statement that this package has no grammar for.
type Other struct {
	Header
	// Err is a syntax error if the statement does not say what kind of object it is about.
	Err error
}

// Parse returns the tree of a statement. It is valid as long as the input's text is.
func Parse(in Input) Statement {
	if IsAboutAccounts(in) {
		return in.accountStatement()
	}
	h := in.header()
	switch h.Object {
	case "":
		return &Other{Header: h, Err: in.SyntaxError(1)}
	case "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT":
		return in.program(h)
	}
	switch h.Verb + " " + h.Object {
	case "CREATE DATABASE", "ALTER DATABASE", "DROP DATABASE":
		return in.database(h)
	case "CREATE TABLE":
		return in.createTable(h)
	case "ALTER TABLE":
		return in.alterTable(h)
	case "CREATE INDEX", "DROP INDEX":
		return in.index(h)
	case "RENAME TABLE":
		return in.renameTables(h)
	case "DROP TABLE", "DROP VIEW":
		return in.drop(h)
	case "TRUNCATE TABLE":
		return &Truncate{Header: h, Table: in.objectName(h.To)}
	case "ANALYZE TABLE", "OPTIMIZE TABLE", "REPAIR TABLE", "CHECK TABLE", "CHECKSUM TABLE", "LOCK TABLE":
		return in.tableCommand(h)
	case "CREATE VIEW", "ALTER VIEW":
		return in.view(h)
	}
	return &Other{Header: h}
}

// WithoutBroadcast returns a statement without Shoal's BROADCAST keyword, so that MySQL can parse it.
func WithoutBroadcast(stmt Statement) []byte {
	in := stmt.Head().Input
	last := len(in.Tokens) - 1
	if create, ok := stmt.(*CreateTable); ok && create.FromQuery() {
		last = create.Body.To - 1
	}
	edits := rewrite.New(in.Text)
	if in.isBroadcast(last) {
		edits.Blank(lex.At(last))
	}
	return edits.SQL()
}
