package accounts

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// A role is an account, and the privilege checker stores which shadows are granted to which. So the names in this file
// are those of that node's users, as [Name.OnNode] gives them.

// RoleSet is a set of roles that can be compared. The zero value is empty.
type RoleSet string

// RoleSetOf returns the set of some roles.
func RoleSetOf(roles []Name) RoleSet {
	members := make([]string, len(roles))
	for i, role := range roles {
		members[i] = member(role)
	}
	slices.Sort(members)
	return RoleSet(strings.Join(slices.Compact(members), ""))
}

func member(role Name) string { return "\x00" + role.User + "\x01" + role.Host + "\x00" }

// Has reports whether a role is in the set.
func (s RoleSet) Has(role Name) bool { return strings.Contains(string(s), member(role)) }

// RoleGraph says who has which roles. Its zero value has none.
type RoleGraph struct {
	granted, defaults map[Name][]Name
	mandatory         []Name
	activatesAll      bool
}

// Granted returns the roles that were granted to a user itself.
func (g *RoleGraph) Granted(user Name) []Name { return g.granted[user] }

// Available returns the roles that a user may activate.
func (g *RoleGraph) Available(user Name) []Name {
	return withNew(slices.Clone(g.granted[user]), g.mandatory)
}

// Defaults returns a user's default roles.
func (g *RoleGraph) Defaults(user Name) []Name { return g.defaults[user] }

// AtLogin returns the roles with which a user's sessions start.
func (g *RoleGraph) AtLogin(user Name) RoleSet {
	if g.activatesAll {
		return RoleSetOf(g.Available(user))
	}
	return RoleSetOf(g.defaults[user])
}

// Closure returns some roles together with all that they have in turn.
func (g *RoleGraph) Closure(roles []Name) []Name {
	all := slices.Clone(roles)
	for i := 0; i < len(all); i++ {
		all = withNew(all, g.granted[all[i]])
	}
	return all
}

func withNew(list, more []Name) []Name {
	for _, name := range more {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

func loadRoles(ctx context.Context, db catalog.Store) (g RoleGraph, err error) {
	if !db.Conns().Dialect().Features().Roles {
		return g, nil
	}
	g.granted, err = loadPairs(ctx, db, "SELECT to_user, to_host, from_user, from_host FROM mysql.role_edges")
	if err != nil {
		return g, err
	}
	g.defaults, err = loadPairs(ctx, db,
		"SELECT user, host, default_role_user, default_role_host FROM mysql.default_roles")
	if err != nil {
		return g, err
	}
	var mandatory string
	err = db.QueryRow(ctx, "SELECT @@mandatory_roles, @@activate_all_roles_on_login + 0", &mandatory, &g.activatesAll)
	if err != nil {
		return g, err
	}
	roles, _ := syntax.ParseRoles(mandatory) // MySQL too ignores what names no role
	for _, role := range roles {
		name := Name{role.User, role.Host}
		exists, err := db.Query(ctx, "SELECT 1 FROM mysql.user WHERE "+name.where())
		if err != nil {
			return g, err
		}
		if len(exists) > 0 {
			g.mandatory = append(g.mandatory, name)
		}
	}
	return g, nil
}

func loadPairs(ctx context.Context, db catalog.Store, sql string) (map[Name][]Name, error) {
	rows, err := db.Query(ctx, sql)
	roles := map[Name][]Name{}
	for _, row := range rows {
		user := Name{row.Text(0), row.Text(1)}
		roles[user] = append(roles[user], Name{row.Text(2), row.Text(3)})
	}
	return roles, err
}
