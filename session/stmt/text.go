package stmt

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// maxDepth keeps the recursion of the parser and the planners far from the end of the stack.
const maxDepth = 1000

// Scan makes text the first statement of sql. If several are allowed, the others are cut off into its Rest.
func Scan(text *lex.Text, sql []byte, mode lex.Mode, allowSeveral bool) error {
	switch err := text.Scan(sql, mode); {
	case err != nil:
		return err
	case text.Rest != nil && (len(text.Tokens) == 0 || !allowSeveral):
		rest := lex.Text{SQL: bytes.TrimSpace(text.Rest), Tokens: []lex.Token{{}}}
		return rest.SyntaxError(0)
	case text.Depth > maxDepth:
		return sqlerr.Unsupported("parentheses nested more than %d deep", maxDepth)
	}
	text.SQL = sql[:len(sql)-len(text.Rest)]
	return nil
}

// ScanFromClient is [Scan] for SQL as the client has sent it. Only the first statement is converted, since that may
// change the character set of the others.
func ScanFromClient(text *lex.Text, sql []byte, settings *vars.Settings, allowSeveral bool) error {
	if settings.Codes == nil {
		return Scan(text, sql, settings.Mode, allowSeveral)
	}
	first, rest, err := lex.Decode(sql, settings.Mode, settings.Codes)
	if err == nil && rest != nil && !allowSeveral {
		first = append(first, settings.FromClient(rest)...) // for the syntax error
	}
	failure := Scan(text, first, settings.Mode, false)
	if err != nil || failure != nil {
		return cmp.Or(err, failure)
	}
	text.Rest = rest
	return nil
}

// Tail returns the tokens of a text from one on. It shares the whole SQL, so it is only for reading tokens.
func Tail(text *lex.Text, from int) *lex.Text {
	return &lex.Text{SQL: text.SQL, Mode: text.Mode, Tokens: text.Tokens[from:]}
}

// UpperWords returns the first n tokens, or as many as there are, in upper case.
func UpperWords(text *lex.Text, n int) string {
	return strings.ToUpper(string(text.Append(nil, 0, min(n, len(text.Tokens)))))
}

// Name returns the keywords by which MySQL's manual knows a statement.
func Name(text *lex.Text) string {
	if text.IsAny(1, "TABLE", "TABLES", "TRANSACTION", "SAVEPOINT") {
		return UpperWords(text, 2)
	}
	return UpperWords(text, 1)
}

// IsSelect reports whether a statement is a query that returns rows.
func IsSelect(text *lex.Text) bool {
	if text.Is(0, "WITH") {
		update := text.Find(0, "UPDATE")
		return text.Find(0, "DELETE") < 0 && (update < 0 || text.Is(update-1, "FOR"))
	}
	return text.IsAny(0, "SELECT", "(", "TABLE")
}

// ShowsDiagnostics reports whether a statement shows the warnings of the one before, and so must not clear them.
func ShowsDiagnostics(text *lex.Text) bool {
	return text.Is(0, "GET") ||
		text.Is(0, "SHOW") && (text.IsAny(1, "WARNINGS", "ERRORS") || text.Is(1, "COUNT", "(", "*", ")"))
}

// beforeTableNames are the tokens after which a word and a parenthesis are not a built-in function.
var beforeTableNames = []string{".", "INTO", "INSERT", "REPLACE", "IGNORE"}

// IsLockFunction reports whether token i calls one of the functions for named locks.
func IsLockFunction(text *lex.Text, i int) bool {
	return text.IsAny(i, "GET_LOCK", "RELEASE_LOCK", "RELEASE_ALL_LOCKS", "IS_FREE_LOCK", "IS_USED_LOCK") &&
		text.Is(i+1, "(") && !text.IsAny(i-1, beforeTableNames...)
}
