package auth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

var errHashFormat = sqlerr.New(mysql.ER_PASSWORD_FORMAT, "The password hash doesn't have the expected format.")

func errOperationFailed(verb string, name accounts.Name) error {
	return sqlerr.New(mysql.ER_CANNOT_USER, "Operation %s USER failed for %s", verb, name)
}

func applyOptions(account *accounts.Account, options syntax.UserOptions) {
	if options.Locked != nil {
		account.Locked = *options.Locked
	}
	if options.RequiresTLS != nil {
		account.RequiresTLS = *options.RequiresTLS
	}
	if options.Expired != nil {
		account.Expired = *options.Expired
	}
	if options.MaxConnections != nil {
		account.Limits.Connections = int(*options.MaxConnections)
	}
	if options.MaxConnectionsPerHour != nil {
		account.Limits.ConnectionsPerHour = int(*options.MaxConnectionsPerHour)
		account.Limits.Resets++
	}
}

// setCredentials gives an account the password or the hash that a statement has for it, if any.
func (c *accountChange) setCredentials(account *accounts.Account, user syntax.User) error {
	account.Expired = account.Expired && user.Hash == nil && user.Password == nil
	switch {
	case user.Hash != nil && user.Native:
		digest, ok := accounts.ParseNativeHash(*user.Hash)
		if !ok {
			return errHashFormat
		}
		account.SetNativeDigest(digest)
	case user.Hash != nil && !accounts.IsSHA2Hash(*user.Hash):
		return errHashFormat
	case user.Hash != nil:
		account.SetSHA2Hash(*user.Hash)
	case user.Password != nil:
		err := accounts.CheckPolicy(c.ctx, c.rights.directory.cluster, *user.Password, c.rights.User)
		if err != nil && account.Name != c.rights.Name {
			return cmp.Or(c.rights.RequireAny(c.ctx, "CREATE USER"), err) // MySQL checks the privilege first
		}
		account.SetPassword(*user.Password)
		return err
	}
	return nil
}

// saveAfterShadows changes the catalog even if the client has gone, because the shadows have changed already.
func (c *accountChange) saveAfterShadows(deleted []accounts.Name, stored ...*accounts.Account) error {
	return accounts.Save(context.WithoutCancel(c.ctx), c.change.Change, deleted, stored)
}

func (c *accountChange) createUsers(s *syntax.DefineUsers) error {
	var shadows []string
	var created []*accounts.Account
	for _, user := range s.Users {
		name := c.rights.resolve(user.Account)
		existing, err := c.find(name)
		switch {
		case err != nil:
			return err
		case isAdministrator(existing) && s.IfNotExists.Empty():
			return errOperationFailed("CREATE", name)
		case isAdministrator(existing):
			continue
		}
		account := &accounts.Account{Name: name, ShadowPassword: secrets.NewPassword()}
		shadows = append(shadows, fmt.Sprintf("%s IDENTIFIED BY '%s'", shadowSQL(name), account.ShadowPassword))
		repeated := slices.ContainsFunc(created, func(a *accounts.Account) bool { return a.Name == name })
		if existing == nil && !repeated {
			if user.Hash == nil {
				user.Password = cmp.Or(user.Password, new(""))
			}
			if err := c.setCredentials(account, user); err != nil {
				return err
			}
			applyOptions(account, s.Options)
			created = append(created, account)
		}
	}
	if len(shadows) == 0 {
		return nil
	}
	roles, err := c.defaultRoleClause(s.Options.DefaultRoles)
	if err == nil {
		err = c.runAsClient(headerSQL(s) + " " + strings.Join(shadows, ", ") + roles + " PASSWORD EXPIRE NEVER")
	}
	if err != nil {
		return err
	}
	return c.saveAfterShadows(nil, created...)
}

func (c *accountChange) alterUsers(header string, users []syntax.User, options syntax.UserOptions) error {
	var shadows []string
	var altered []*accounts.Account
	for _, user := range users {
		name := c.rights.resolve(user.Account)
		account, err := c.find(name)
		if err != nil {
			return err
		}
		// A hash escapes the password policy, so it takes a privilege.
		onlyOwnPassword := name == c.rights.Name && options == syntax.UserOptions{} && user.Hash == nil
		if !onlyOwnPassword && !isAdministrator(account) {
			shadows = append(shadows, shadowSQL(name))
		}
		if account == nil {
			continue
		}
		changed := *account
		if err := c.setCredentials(&changed, user); err != nil {
			return err
		}
		applyOptions(&changed, options)
		altered = append(altered, &changed)
	}
	// Unlocking a shadow changes nothing, but makes MySQL check the privileges for ALTER USER.
	if len(shadows) > 0 {
		if err := c.runAsClient(header + " " + strings.Join(shadows, ", ") + " ACCOUNT UNLOCK"); err != nil {
			return err
		}
	}
	return accounts.Save(c.ctx, c.change.Change, nil, altered)
}

func (c *accountChange) setPassword(s *syntax.SetPassword) error {
	if s.Err != nil {
		return s.Err
	}
	err := c.alterUsers("ALTER USER", []syntax.User{s.User}, syntax.UserOptions{})
	if sqlerr.Is(err, mysql.ER_CANNOT_USER) {
		return sqlerr.New(mysql.ER_PASSWORD_NO_MATCH, "Can't find any matching row in the user table")
	}
	return err
}

func (c *accountChange) dropUsers(s *syntax.DropUsers) error {
	if s.Err != nil {
		return s.Err
	}
	list, drop := c.roleList, c.dropRoleShadows
	if s.Object == "USER" {
		drop = c.runAsClient
		list = func(users []syntax.Account) (string, error) {
			shadows, _, err := c.shadowList(users)
			return shadows, err
		}
	}
	shadows, err := list(s.Accounts)
	if err != nil {
		return err
	}
	if shadows != "" {
		if err := drop(headerSQL(s) + " " + shadows); err != nil {
			return err
		}
		for _, node := range c.rights.directory.otherNodes() {
			// A failure is harmless, since nobody can log in as a definer on these nodes.
			_, _ = c.rights.directory.query(c.ctx, node, "DROP USER IF EXISTS "+shadows)
		}
	}
	return c.saveAfterShadows(c.named)
}

func (c *accountChange) renameUser(s *syntax.RenameUser) error {
	if s.Err != nil {
		return s.Err
	}
	from, to := c.rights.resolve(s.Old), c.rights.resolve(s.New)
	account, err := c.find(from)
	if err != nil {
		return err
	}
	taken, err := c.find(to)
	if err != nil {
		return err
	}
	if taken != nil {
		return cmp.Or(c.rights.RequireAny(c.ctx, "CREATE USER"), errOperationFailed("RENAME", from))
	}
	if !isAdministrator(account) || len(c.accounts.Roles.Granted(from.OnNode())) > 0 {
		// This fails if the account does not exist, since it then has no shadow.
		if err := c.runAsClient("RENAME USER " + shadowSQL(from) + " TO " + shadowSQL(to)); err != nil {
			return err
		}
	}
	renamed := *account
	renamed.Name = to
	return c.saveAfterShadows([]accounts.Name{from}, &renamed)
}
