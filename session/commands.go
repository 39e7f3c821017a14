package session

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// InitDB answers COM_INIT_DB.
func (s *Session) InitDB(name []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		if err := chooseDatabase(c, name); err != nil {
			return err
		}
		s.publishIdle()
		return c.ReplyOK(wire.OK{})
	})
}

// SetOption answers COM_SET_OPTION, which turns multi-statements on or off.
func (s *Session) SetOption(argument []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		switch string(argument) {
		case "\x00\x00":
			c.Capabilities |= mysql.CLIENT_MULTI_STATEMENTS
		case "\x01\x00":
			c.Capabilities &^= mysql.CLIENT_MULTI_STATEMENTS
		default:
			return sqlerr.New(mysql.ER_UNKNOWN_COM_ERROR, "Unknown command")
		}
		out.Capabilities = c.Capabilities
		return out.EndRows(0)
	})
}

// FieldList answers COM_FIELD_LIST.
func (s *Session) FieldList(argument []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		return c.AsShadow(func(c *stmt.Context) error { return c.AsClient().RelayFieldList(c.Ctx, argument, out) })
	})
}

// Reset answers COM_RESET_CONNECTION. It gives the session the state that it had at login, except for the database.
func (s *Session) Reset(out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		settings, err := s.engine.server.Defaults.ForLogin(c.Collation, c.Capabilities)
		if err != nil {
			return err
		}
		c.Reset(settings.WithDatabase(c.Database()))
		return c.ReplyOK(wire.OK{})
	})
}

// use answers USE.
func use(c *stmt.Context) error {
	switch {
	case !c.Text.IsName(1):
		return c.Text.SyntaxError(1)
	case c.Text.Kind(2) != lex.End:
		return c.Text.SyntaxError(2)
	}
	if err := chooseDatabase(c, []byte(c.Text.Name(1))); err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

// chooseDatabase changes the session's default database to one that is named in the client's character set.
func chooseDatabase(c *stmt.Context, spelled []byte) error {
	if len(spelled) == 0 {
		return sqlerr.New(mysql.ER_NO_DB_ERROR, "No database selected")
	}
	name := c.Settings.ToUTF8(spelled)
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	if err := rights.CheckDatabase(c.Ctx, name); err != nil {
		return err
	}
	return c.AsShadow(func(c *stmt.Context) error {
		c.Conns.Use(c.Settings.Engine.WithDatabase("")) // the account may have lost its right to the present one
		// The node's spelling counts, since names may ignore case.
		err := c.Conns.FetchRow(c.Ctx, shards.PrivilegeChecker, "SHOW CREATE DATABASE "+lex.QuoteName(name), &name)
		if err != nil {
			return c.Unshadow(err)
		}
		c.SetSessionDatabase(name)
		return nil
	})
}
