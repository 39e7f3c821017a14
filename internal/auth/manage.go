package auth

import (
	"cmp"
	"context"
	"strings"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// accountChange is the run of one statement that changes accounts. The client's own shadow changes the other
// shadows, so that MySQL decides whether it may. The catalog is changed after that.
type accountChange struct {
	ctx      context.Context
	settings *shards.Settings
	rights   *Rights
	change   *mdl.Change
	accounts *accounts.Set
	// named lists the accounts that the statement names, which need not exist.
	named    []accounts.Name
	warnings []sqlerr.Warning
}

// Manage carries out a statement that changes accounts, roles or privileges. When it returns, every proxy has the
// change.
func (r *Rights) Manage(ctx context.Context, q Request) ([]sqlerr.Warning, error) {
	d := r.directory
	c := &accountChange{ctx: ctx, settings: q.Settings}
	err := d.locks.Change(ctx, func(change *mdl.Change) (err error) {
		// The client's rights may have changed while it waited for the lock.
		c.rights, err = d.rightsOf(r.identity)
		if err != nil {
			return err
		}
		c.change, c.accounts = change, d.accounts.Current()
		return c.apply(syntax.Parse(q.Input))
	})
	for i := range c.warnings {
		c.warnings[i].Message = d.Unshadow(c.warnings[i].Message, "", c.named...)
	}
	if err != nil {
		e := *sqlerr.From(err)
		e.Message = d.Unshadow(e.Message, q.Host, c.named...)
		return c.warnings, &e
	}
	return c.warnings, nil
}

// Flush makes the privilege checker and all proxies read the privileges again, and restarts the hour's counts of
// connections.
func (d *Directory) Flush(ctx context.Context) error {
	return d.locks.Configure(ctx, func(change *mdl.Change) error {
		if _, err := d.query(ctx, shards.PrivilegeChecker, "FLUSH PRIVILEGES"); err != nil {
			return err
		}
		return accounts.ResetCounts(ctx, change.Change)
	})
}

func (c *accountChange) apply(stmt syntax.Statement) error {
	switch s := stmt.(type) {
	case *syntax.DefineUsers:
		if s.Err != nil {
			return s.Err
		}
		if s.Verb == "CREATE" {
			return c.createUsers(s)
		}
		return c.alterUsersAndRoles(s)
	case *syntax.CreateRoles:
		return c.createRoles(s)
	case *syntax.SetDefaultRole:
		if s.Err != nil {
			return s.Err
		}
		return c.setDefaultRoles(&s.Choice, s.Accounts)
	case *syntax.SetPassword:
		return c.setPassword(s)
	case *syntax.DropUsers:
		return c.dropUsers(s)
	case *syntax.RenameUser:
		return c.renameUser(s)
	case *syntax.Grant:
		return c.grantOrRevoke(s)
	}
	return stmt.Head().Input.SyntaxError(0)
}

// headerSQL returns the words of a statement before its first account.
func headerSQL(stmt syntax.Statement) string {
	h := stmt.Head()
	return h.Input.Source(h.Span)
}

// runAsClient runs a statement on the privilege checker, with the client's privileges.
func (c *accountChange) runAsClient(sql string) error {
	conns := cmp.Or(c.rights.Shadow, c.rights.directory.cluster).NewConns()
	defer conns.Finish()
	conns.Use(c.settings)
	_, err := conns.Fetch(c.ctx, shards.PrivilegeChecker, sql)
	c.warnings = append(c.warnings, conns.TakeWarnings()...)
	return err
}

// find returns an account that the statement names, or nil. The administrator has no shadow that MySQL could
// protect, so find itself requires the privileges to change it.
func (c *accountChange) find(name accounts.Name) (*accounts.Account, error) {
	c.named = append(c.named, name)
	account := c.accounts.Named(name)
	switch {
	case account == nil:
		// A crash may have left a shadow without its account.
		_, err := c.rights.directory.query(c.ctx, shards.PrivilegeChecker, "DROP USER IF EXISTS "+shadowSQL(name))
		return nil, err
	case account.IsAdministrator():
		return account, cmp.Or(c.rights.RequireAny(c.ctx, "CREATE USER"), c.rights.RequireAny(c.ctx, "SYSTEM_USER"))
	}
	return account, nil
}

func isAdministrator(account *accounts.Account) bool {
	return account != nil && account.IsAdministrator()
}

// shadowList returns the accounts' shadows as SQL, and whether the administrator was left out for having none.
func (c *accountChange) shadowList(named []syntax.Account) (list string, administrator bool, err error) {
	var shadows []string
	for _, each := range named {
		name := c.rights.resolve(each)
		account, err := c.find(name)
		switch {
		case err != nil:
			return "", false, err
		case isAdministrator(account):
			administrator = true
		default:
			shadows = append(shadows, shadowSQL(name))
		}
	}
	return strings.Join(shadows, ", "), administrator, nil
}

func (c *accountChange) grantOrRevoke(s *syntax.Grant) error {
	if s.OnCatalog {
		return c.rights.deniedDatabase(schema.CatalogDatabase)
	}
	if s.Err != nil {
		return s.Err
	}
	if s.Roles != nil {
		return c.grantOrRevokeRoles(s)
	}
	shadows, administrator, err := c.shadowList(s.Accounts)
	switch {
	case err != nil:
		return err
	case administrator && s.Verb == "REVOKE":
		return sqlerr.Unsupported("REVOKE from the administrator: create another account, and lock or drop this one")
	case shadows == "":
		return nil
	}
	accounts.Touch(c.change.Change)
	return c.runAsClient(headerSQL(s) + " " + shadows + " " + s.Input.Source(s.Options))
}
