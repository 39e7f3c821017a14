package session

import (
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/prepared"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

var errDynamicSQL = sqlerr.New(mysql.ER_STMT_NOT_ALLOWED_IN_SF_OR_TRG,
	"Dynamic SQL is not allowed in stored function or trigger")

// prepareNamed answers PREPARE name FROM 'text' | @variable.
func prepareNamed(c *stmt.Context) error {
	text := c.Text
	var sql []byte
	switch {
	case c.IsSubStatement():
		return errDynamicSQL
	case !text.IsName(1):
		return text.SyntaxError(1)
	case !text.Is(2, "FROM"):
		return text.SyntaxError(2)
	case text.Kind(3) == lex.String:
		// MySQL converts a literal to UTF-8, and then still reads it in the client's character set.
		sql = []byte(c.Settings.ToUTF8(text.Unquoted(3)))
	case text.Kind(3) != lex.UserVariable:
		return text.SyntaxError(3)
	default:
		sql = []byte("NULL")
		if value := c.Vars.User(strings.ToLower(text.Name(3))); !value.Null {
			sql = c.Settings.AsClientSends(value.AppendText(nil), value.Type.Collation)
		}
	}
	if text.Kind(4) != lex.End {
		return text.SyntaxError(4)
	}
	// As in MySQL, the old statement of that name goes even if the new one fails.
	c.Prepared.RemoveNamed(text.Name(1))
	p, err := prepare(c, sql)
	if err != nil {
		return err
	}
	c.Prepared.AddNamed(text.Name(1), p)
	return c.ReplyOK(wire.OK{Info: "Statement prepared"})
}

// executeNamed answers EXECUTE name [USING @variable, ...].
func executeNamed(c *stmt.Context) error {
	text := c.Text
	if !text.IsName(1) {
		return text.SyntaxError(1)
	}
	if c.IsSubStatement() {
		return errDynamicSQL
	}
	if c.Prepared.IsBound() {
		return sqlerr.New(mysql.ER_UNSUPPORTED_PS,
			"This command is not supported in the prepared statement protocol yet")
	}
	var variables []string
	for i, before := 2, "USING"; i < len(text.Tokens); i, before = i+2, "," {
		if !text.Is(i, before) {
			return text.SyntaxError(i)
		}
		if text.Kind(i+1) != lex.UserVariable {
			return text.SyntaxError(i + 1)
		}
		variables = append(variables, strings.ToLower(text.Name(i+1)))
	}
	p, err := c.Prepared.FindNamed(text.Name(1), "EXECUTE")
	if err != nil {
		return err
	}
	if len(variables) != p.Parameters() {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to EXECUTE")
	}
	return runPrepared(c.Copy(), p, func(i int) prepared.Argument {
		if p.IsCall() {
			return prepared.Argument{Variable: variables[i]} // an OUT parameter assigns it
		}
		return prepared.Argument{Value: c.Vars.User(variables[i])}
	})
}

// deallocate answers DEALLOCATE PREPARE name.
func deallocate(c *stmt.Context) error {
	switch {
	case !c.Text.IsName(2):
		return c.Text.SyntaxError(2)
	case c.Text.Kind(3) != lex.End:
		return c.Text.SyntaxError(3)
	}
	if _, err := c.Prepared.FindNamed(c.Text.Name(2), "DEALLOCATE PREPARE"); err != nil {
		return err
	}
	c.Prepared.RemoveNamed(c.Text.Name(2))
	return c.ReplyOK(wire.OK{})
}
