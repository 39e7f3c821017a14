package stmt

import (
	"bytes"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// sessionFunctions would describe a pooled connection if a node ran them.
var sessionFunctions = []string{
	"CONNECTION_ID", "LAST_INSERT_ID", "ROW_COUNT", "FOUND_ROWS", "USER", "SESSION_USER", "SYSTEM_USER", "CURRENT_USER",
	"CURRENT_ROLE",
}

// InlineValues prepares the statement for the nodes, whose connections know nothing of this client. In the context that
// it returns, variables and functions such as ROW_COUNT() are literals. A result column without an alias is named after
// its literal.
func (c *Context) InlineValues() (*Context, error) {
	return c.InlineValuesExcept(func(int) bool { return false })
}

// InlineValuesExcept is like [Context.InlineValues], but leaves the tokens for which keep is true.
func (c *Context) InlineValuesExcept(keep func(i int) bool) (*Context, error) {
	text := c.Text
	var edits []rewrite.Edit
	afterBy := false
	for i := 0; i < len(text.Tokens); i++ {
		if text.Kind(i).IsLiteral() || text.Kind(i) == lex.Symbol || keep(i) {
			continue
		}
		afterBy = afterBy || text.Is(i, "BY")
		value, tokens, err := c.SessionValueAt(i)
		if err != nil {
			return nil, err
		}
		if tokens == 0 {
			continue
		}
		if value.Type.Coercibility == types.SystemConstant && !IsSelect(text) {
			// A node would warn of the name utf8mb3.
			value.Bytes = types.Transcode(value.Bytes, value.Type.Collation, c.Settings.Charsets.Connection)
			value.Type.Collation = c.Settings.Charsets.Connection
		}
		literal := string(value.AppendSQLIn(nil, c.Settings.Charsets.Connection))
		if afterBy && value.Type.Kind == types.Int {
			// In ORDER BY or GROUP BY a bare integer would be a position.
			literal = "CAST(" + literal + " AS SIGNED)"
		}
		edits = append(edits, Replacement(i, i+tokens, literal))
		i += tokens - 1
	}
	return c.WithEdits(edits)
}

// Replacement returns the edit that puts SQL, set apart by spaces, in place of the tokens from up to but excluding to.
func Replacement(from, to int, sql string) rewrite.Edit {
	return rewrite.Edit{Span: lex.Span{From: from, To: to}, SQL: " " + sql + " "}
}

// WithEdits returns the context for the edited statement, which is c itself if there are no edits.
func (c *Context) WithEdits(edits []rewrite.Edit) (*Context, error) {
	if len(edits) == 0 {
		return c, nil
	}
	text, err := rewrite.New(c.Text, edits...).Text()
	return c.WithText(text), err
}

// SessionValueAt returns the variable or function of the session that starts at token i, and its length in tokens. That
// is 0 if there is none.
func (c *Context) SessionValueAt(i int) (value types.Value, tokens int, err error) {
	switch text := c.Text; {
	case text.Kind(i) == lex.UserVariable:
		if text.Is(i+1, ":=") || text.Is(i-1, "INTO") {
			return value, 0, sqlerr.Unsupported("assigning a user variable in this statement")
		}
		return c.UserVariable(strings.ToLower(text.Name(i))), 1, nil
	case text.Kind(i) == lex.SystemVariable:
		scope, name := vars.SplitScope(text.Name(i))
		if scope != "" && scope != "session" {
			name = scope + "." + name
		}
		if value, ok := c.SystemVariable(name); ok && (scope != "session" || name != "max_connections") {
			return value, 1, nil
		}
	case text.Kind(i) != lex.Word:
	case !text.Is(i+1, "("):
		if text.Is(i, "CURRENT_USER") && !text.Is(i-1, ".") {
			return c.Fact("CURRENT_USER"), 1, nil
		}
	case text.IsAny(i-1, beforeTableNames...):
	case IsLockFunction(text, i) && !c.EngineOnly:
		return value, 0, sqlerr.Unsupported("%s() in this statement", bytes.ToUpper(text.Raw(i)))
	case text.IsAny(i, sessionFunctions...) && text.Is(i+2, ")"):
		return c.Fact(strings.ToUpper(text.Name(i))), 3, nil
	case text.Is(i, "LAST_INSERT_ID") && !text.IsAny(0, "INSERT", "REPLACE", "UPDATE"):
		// Only a write reports the new value in its reply.
		return value, 0, sqlerr.Unsupported("LAST_INSERT_ID(expr) in this statement")
	}
	return value, 0, nil
}
