package session

import (
	"cmp"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// InitDB answers COM_INIT_DB.
func (s *Session) InitDB(name []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		if err := chooseDatabase(c, c.Settings.FromClient(name)); err != nil {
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
		argument = c.Settings.FromClient(argument)
		return c.AsShadow(func(c *stmt.Context) error { return c.AsClient().RelayFieldList(c.Ctx, argument, out) })
	})
}

// Reset answers COM_RESET_CONNECTION. It gives the session the server's defaults, and keeps only the database.
func (s *Session) Reset(out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		server, err := s.engine.currentDefaults(c.Ctx)
		if err != nil {
			return err
		}
		settings, err := server.Defaults.ForLogin(cmp.Or(server.Collation, c.Collation),
			c.Capabilities&^mysql.CLIENT_IGNORE_SPACE, vars.Asker(c.Ctx, c.Aside))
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
	// No node is asked again for a database that the account has used, so the proxy must be sure to be up to date.
	if _, ok := knownDatabase(c, name); ok && c.Member.IsConfirmed(c.Ctx) {
		if spelling, ok := knownDatabase(c, name); ok {
			c.SetSessionDatabase(spelling)
			return nil
		}
	}
	version := c.Catalog.Snapshot().SchemaVersion
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	if err := rights.CheckDatabase(c.Ctx, name); err != nil {
		return err
	}
	var spelling string // the node's counts, since names may ignore case
	show := func(conns *shards.Conns, on shards.Target) error {
		conns.Use(c.Settings.Engine.WithDatabase("")) // the account may have lost its right to the present one
		return conns.FetchRow(c.Ctx, on, "SHOW CREATE DATABASE "+lex.QuoteName(name), &spelling)
	}
	err = rights.OrWithoutChecker(func() error {
		return c.AsShadow(func(c *stmt.Context) error {
			if err := show(c.Conns, shards.PrivilegeChecker); err != nil {
				return c.Unshadow(err)
			}
			rights.RememberDatabase(name, spelling, version)
			return nil
		})
	}, func() bool {
		conns := c.Aside.NewConns()
		defer conns.Finish()
		return rights.CertainlyMayUse(name) && show(conns, shards.Validator) == nil
	})
	if err == nil {
		c.SetSessionDatabase(spelling)
	}
	return err
}

func knownDatabase(c *stmt.Context, name string) (spelling string, ok bool) {
	rights, err := c.Rights()
	if err != nil {
		return "", false
	}
	return rights.KnownDatabase(name)
}
