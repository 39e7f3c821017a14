package auth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// RolesAtLogin returns the roles with which a session of an account starts.
func (d *Directory) RolesAtLogin(name accounts.Name) accounts.RoleSet {
	return d.accounts.Current().Roles.AtLogin(name.OnNode())
}

// activateRoles finds the active roles, and returns the statement that gives them to a connection of the shadow.
func (r *Rights) activateRoles() (sql string) {
	wanted, available := r.identity.roles, r.set.Roles.Available(r.OnNode())
	if len(available) == 0 {
		return ""
	}
	if !r.identity.chosen {
		wanted = r.set.Roles.AtLogin(r.OnNode())
	}
	r.active = slices.DeleteFunc(available, func(role accounts.Name) bool { return !wanted.Has(role) })
	return "SET ROLE " + cmp.Or(joinNames(r.active, quoteAccount), "NONE")
}

// grantees returns the users of the privilege checker whose privileges the account has now.
func (r *Rights) grantees() []accounts.Name { return append(r.set.Roles.Closure(r.active), r.OnNode()) }

// CurrentRole returns the value of CURRENT_ROLE().
func (r *Rights) CurrentRole() string { return cmp.Or(r.showRoles(r.active), "NONE") }

// showRoles lists roles of the privilege checker under the names that clients know, in MySQL's order.
func (r *Rights) showRoles(roles []accounts.Name) string {
	names := make([]accounts.Name, len(roles))
	for i, role := range roles {
		names[i] = r.set.NameOf(role)
	}
	slices.SortFunc(names, func(a, b accounts.Name) int {
		return cmp.Or(strings.Compare(a.User, b.User), strings.Compare(a.Host, b.Host))
	})
	return joinNames(names, quoteAccount)
}

func joinNames(names []accounts.Name, spell func(accounts.Name) string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = spell(name)
	}
	return strings.Join(spelled, ",")
}

// ChooseRoles returns the roles that a SET ROLE activates.
func (r *Rights) ChooseRoles(in syntax.Input) (accounts.RoleSet, error) {
	s, ok := syntax.Parse(in).(*syntax.SetRole)
	if !ok {
		return "", in.SyntaxError(0)
	}
	if err := cmp.Or(r.directory.requireRoles(), s.Err); err != nil {
		return "", err
	}
	switch s.Choice.Keyword {
	case "DEFAULT":
		return accounts.RoleSetOf(r.set.Roles.Defaults(r.OnNode())), nil
	case "ALL":
		return accounts.RoleSetOf(slices.DeleteFunc(r.set.Roles.Available(r.OnNode()), func(role accounts.Name) bool {
			return slices.ContainsFunc(s.Choice.Roles, func(a syntax.Account) bool {
				return r.resolve(a) == r.set.NameOf(role)
			})
		})), nil
	}
	roles, err := r.rolesOf(r.Name, s.Choice.Roles)
	return accounts.RoleSetOf(roles), err
}

// rolesOf returns the privilege checker's names for some roles, which an account must have.
func (r *Rights) rolesOf(account accounts.Name, named []syntax.Account) (roles []accounts.Name, err error) {
	const roleNotGranted = 3530
	available := r.set.Roles.Available(account.OnNode())
	for _, each := range named {
		name := r.resolve(each)
		at := slices.IndexFunc(available, func(role accounts.Name) bool { return r.set.NameOf(role) == name })
		if at < 0 {
			return nil, sqlerr.New(roleNotGranted, "%s is not granted to %s", quoteAccount(name), quoteAccount(account))
		}
		roles = append(roles, available[at])
	}
	return roles, nil
}

func (d *Directory) requireRoles() error {
	if !d.cluster.Dialect().Features().Roles {
		return sqlerr.Unsupported("roles on %s", d.cluster.Dialect().Name())
	}
	return nil
}

// RolesOnNode returns a list of roles as the privilege checker must have it in mandatory_roles.
func RolesOnNode(list string) (string, error) {
	roles, err := syntax.ParseRoles(list)
	shadows := make([]accounts.Name, len(roles))
	for i, role := range roles {
		shadows[i] = accounts.Name{User: role.User, Host: role.Host}.OnNode()
	}
	return joinNames(shadows, quoteAccount), err
}
