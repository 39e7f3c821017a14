package admin

import (
	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// ManageAccounts answers the statements that change accounts and privileges.
func ManageAccounts(c *stmt.Context) error {
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	warnings, err := rights.Manage(c.Ctx, auth.Request{Input: c.Input(), Settings: c.Settings.Relay, Host: c.Host})
	c.Diagnostics.AddAll(warnings, 0)
	if err != nil {
		return err
	}
	return c.ReplyOK(wire.OK{})
}

// SetRole answers SET ROLE.
func SetRole(c *stmt.Context) error {
	if c.Account != c.Login.Account {
		return c.Refuse("SET ROLE in a program that runs as its definer")
	}
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	roles, err := rights.ChooseRoles(c.Input())
	if err != nil {
		return err
	}
	c.Roles = roles
	return c.ReplyOK(wire.OK{})
}

// ShowAccount answers SHOW GRANTS and SHOW CREATE USER.
func ShowAccount(c *stmt.Context) error {
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	heading, lines, err := rights.Show(c.Ctx, auth.Request{Input: c.Input(), Settings: c.Settings.Relay})
	if err != nil {
		return err
	}
	shown := &shards.Result{Columns: []wire.Column{c.TextColumn(string(textField(c, heading)), 1024)}}
	for _, line := range lines {
		shown.Rows = append(shown.Rows, shards.Row{textField(c, line)})
	}
	return c.ReplyRows(shown)
}
