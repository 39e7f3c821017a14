package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// runAsService runs a statement on the privilege checker even if the client has gone.
func (c *accountChange) runAsService(sql string) error {
	_, err := c.rights.directory.query(context.WithoutCancel(c.ctx), shards.PrivilegeChecker, sql)
	return err
}

// roleList returns the shadows of some roles as SQL.
func (c *accountChange) roleList(roles []syntax.Account) (string, error) {
	if err := c.rights.directory.requireRoles(); err != nil {
		return "", err
	}
	list, administrator, err := c.shadowList(roles)
	if err == nil && administrator {
		err = sqlerr.Unsupported("the administrator as a role")
	}
	return list, err
}

// holderList returns the shadows of accounts whose roles are to change, as SQL. The administrator then gets a shadow
// too, which only records its roles and cannot log in.
func (c *accountChange) holderList(holders []syntax.Account) (string, error) {
	var shadows []string
	for _, holder := range holders {
		name := c.rights.resolve(holder)
		account, err := c.find(name)
		if err == nil && isAdministrator(account) {
			err = c.runAsService(createLockedUser(name))
		}
		if err != nil {
			return "", err
		}
		shadows = append(shadows, shadowSQL(name))
	}
	return strings.Join(shadows, ", "), nil
}

func (c *accountChange) createRoles(s *syntax.CreateRoles) error {
	if s.Err != nil {
		return s.Err
	}
	shadows, err := c.roleList(s.Roles)
	if err == nil {
		err = c.runAsClient(headerSQL(s) + " " + shadows)
	}
	if err != nil {
		return err
	}
	var created []*accounts.Account
	for _, name := range c.named {
		repeated := slices.ContainsFunc(created, func(a *accounts.Account) bool { return a.Name == name })
		if c.accounts.Named(name) != nil || repeated {
			continue
		}
		role := &accounts.Account{Name: name, ShadowPassword: secrets.NewPassword(), Locked: true, Expired: true}
		// A role may be a definer or become a user, so its shadow can log in like any other.
		err := c.runAsService(fmt.Sprintf("ALTER USER %s IDENTIFIED BY '%s' PASSWORD EXPIRE NEVER ACCOUNT UNLOCK",
			shadowSQL(name), role.ShadowPassword))
		if err != nil {
			return err
		}
		created = append(created, role)
	}
	return c.saveAfterShadows(nil, created...)
}

// dropRoleShadows runs a DROP ROLE. The privilege of that name reaches only accounts that are locked, so their shadows
// are locked for the attempt.
func (c *accountChange) dropRoleShadows(sql string) error {
	if err := c.rights.RequireAny(c.ctx, "CREATE USER", "DROP ROLE"); err != nil {
		return err
	}
	locked := joinNames(slices.DeleteFunc(slices.Clone(c.named), func(name accounts.Name) bool {
		account := c.accounts.Named(name)
		return account == nil || !account.Locked
	}), shadowSQL)
	if locked == "" {
		return c.runAsClient(sql)
	}
	if err := c.runAsService("ALTER USER " + locked + " ACCOUNT LOCK"); err != nil {
		return err
	}
	err := c.runAsClient(sql)
	if err != nil {
		_ = c.runAsService("ALTER USER IF EXISTS " + locked + " ACCOUNT UNLOCK") // the first failure is the one to tell
	}
	return err
}

func (c *accountChange) grantOrRevokeRoles(s *syntax.Grant) error {
	roles, err := c.roleList(s.Roles)
	if err != nil {
		return err
	}
	holders, err := c.holderList(s.Accounts)
	if err != nil {
		return err
	}
	verb, preposition := s.Input.From(0), s.Span
	verb.To, preposition.From = s.Roles[0].From, s.To-1
	accounts.Touch(c.change.Change)
	return c.runAsClient(strings.Join([]string{
		s.Input.Source(verb), roles, s.Input.Source(preposition), holders, s.Input.Source(s.Options),
	}, " "))
}

// defaultRoleClause returns the clause that makes a choice for shadows, or nothing if choice is nil.
func (c *accountChange) defaultRoleClause(choice *syntax.RoleChoice) (string, error) {
	if choice == nil {
		return "", nil
	}
	roles, err := c.roleList(choice.Roles)
	return " DEFAULT ROLE " + choice.Keyword + roles, err
}

func (c *accountChange) setDefaultRoles(choice *syntax.RoleChoice, users []syntax.Account) error {
	clause, err := c.defaultRoleClause(choice)
	if err != nil {
		return err
	}
	holders, err := c.holderList(users)
	if err != nil {
		return err
	}
	accounts.Touch(c.change.Change)
	return c.runAsClient("SET" + clause + " TO " + holders)
}

// alterUsersAndRoles runs an ALTER USER, which may also choose default roles. Beside other options, as pt-show-grants
// prints it, that clause also grants the roles, as it does in CREATE USER.
func (c *accountChange) alterUsersAndRoles(s *syntax.DefineUsers) error {
	options, choice := s.Options, s.Options.DefaultRoles
	if choice == nil {
		return c.alterUsers(headerSQL(s), s.Users, options)
	}
	roles, err := c.roleList(choice.Roles)
	if err != nil {
		return err
	}
	options.DefaultRoles = nil
	setsPassword := func(user syntax.User) bool { return user.Password != nil || user.Hash != nil }
	altersMore := options != syntax.UserOptions{} || slices.ContainsFunc(s.Users, setsPassword)
	accounts.Touch(c.change.Change)
	for _, user := range s.Users {
		holder, err := c.holderList([]syntax.Account{user.Account})
		if err == nil && altersMore && roles != "" {
			err = c.runAsClient("GRANT " + roles + " TO " + holder)
		}
		if err == nil {
			err = c.runAsClient(headerSQL(s) + " " + holder + " DEFAULT ROLE " + choice.Keyword + roles)
		}
		if err != nil {
			return err
		}
	}
	if !altersMore {
		return nil
	}
	return c.alterUsers(headerSQL(s), s.Users, options)
}
