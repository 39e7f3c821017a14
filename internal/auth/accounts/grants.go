package accounts

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
)

// Grants is a copy of the privilege checker's grants on rows, for the time when that node is down. It may deny what
// MySQL would allow, but never the reverse. Its zero value allows nothing. Users are named as [Name.OnNode] gives them,
// and databases and tables by their folded names.
type Grants struct {
	// byUser is keyed by [Name.String].
	byUser map[string][]rowGrant
	// hasPatterns says that % and _ in the database of a grant are wildcards.
	hasPatterns bool
}

// rowGrant is a privilege on a column, a table, a database, or everything if all names are empty.
type rowGrant struct{ privilege, database, table, column string }

// restricted stands for a partial revoke, which takes global privileges away from one database.
const restricted = "restricted"

var selectGrants = []string{
	`SELECT grantee, privilege_type, '', '', '' FROM information_schema.user_privileges
		WHERE privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')`,
	`SELECT grantee, privilege_type, table_schema, '', '' FROM information_schema.schema_privileges`,
	`SELECT grantee, privilege_type, table_schema, table_name, '' FROM information_schema.table_privileges`,
	`SELECT grantee, privilege_type, table_schema, table_name, column_name FROM information_schema.column_privileges
		WHERE privilege_type = 'SELECT'`,
	`SELECT CONCAT(QUOTE(user), '@', QUOTE(CONVERT(host USING utf8mb4))), '` + restricted + `', d, '', ''
		FROM mysql.user, JSON_TABLE(user_attributes, '$.Restrictions[*]'
			COLUMNS (d VARCHAR(64) CHARSET utf8mb4 PATH '$.Database')) r`,
}

// anonymous stands for the users without a name, whose grant on a database can take precedence over another user's.
const anonymous = "''@"

func loadGrants(ctx context.Context, db catalog.Store) (g Grants, err error) {
	if !db.Conns().Dialect().Features().Roles {
		return g, nil // the rules below are MySQL's
	}
	if err := db.QueryRow(ctx, "SELECT NOT @@partial_revokes", &g.hasPatterns); err != nil {
		return g, err
	}
	g.byUser = map[string][]rowGrant{}
	for _, sql := range selectGrants {
		rows, err := db.Query(ctx, sql)
		if err != nil {
			return g, err
		}
		for _, row := range rows {
			user := row.Text(0)
			if strings.HasPrefix(user, anonymous) {
				user = anonymous
			}
			g.byUser[user] = append(g.byUser[user], rowGrant{row.Text(1), row.Text(2), row.Text(3), row.Text(4)})
		}
	}
	return g, nil
}

// Privileges is the grants of a user and its active roles.
type Privileges struct {
	own, anonymous []rowGrant
	hasPatterns    bool
}

// Of returns the privileges that some users have together.
func (g *Grants) Of(users []Name) Privileges {
	p := Privileges{anonymous: g.byUser[anonymous], hasPatterns: g.hasPatterns}
	for _, user := range users {
		p.own = append(p.own, g.byUser[user.String()]...)
	}
	return p
}

// OnTable reports whether a privilege certainly applies to all of a table.
func (p Privileges) OnTable(privilege string, name schema.Name) bool {
	return p.onDatabase(privilege, name.Database) ||
		name.Table != "" && slices.Contains(p.own, rowGrant{privilege, name.Database, name.Table, ""})
}

// Columns returns the columns of a table on which SELECT was granted by name.
func (p Privileges) Columns(name schema.Name) (columns []string) {
	for _, g := range p.own {
		if g.column != "" && g.database == name.Database && g.table == name.Table {
			columns = append(columns, g.column)
		}
	}
	return columns
}

// MayUse reports whether a database can certainly be made the default.
func (p Privileges) MayUse(database string) bool {
	onDatabase := func(privilege string) bool { return p.onDatabase(privilege, database) }
	return slices.ContainsFunc([]string{"SELECT", "INSERT", "UPDATE", "DELETE"}, onDatabase) ||
		slices.ContainsFunc(p.own, func(g rowGrant) bool {
			return g.table != "" && g.database == database && g.privilege != "USAGE"
		})
}

// onDatabase requires the privilege of every pattern that matches, because MySQL goes by only one of them.
func (p Privileges) onDatabase(privilege, database string) bool {
	isRestricted := slices.ContainsFunc(p.own, func(g rowGrant) bool {
		return g.privilege == restricted && strings.EqualFold(g.database, database)
	})
	if !isRestricted && slices.Contains(p.own, rowGrant{privilege: privilege}) {
		return true
	}
	applies := func(g rowGrant) bool {
		return g.table == "" && g.database != "" && g.privilege != restricted &&
			(!p.hasPatterns && g.database == database || p.hasPatterns && fitsGrant(g.database, database))
	}
	lacks := func(g rowGrant) bool {
		return applies(g) && !slices.Contains(p.own, rowGrant{privilege: privilege, database: g.database})
	}
	return slices.ContainsFunc(p.own, applies) && !slices.ContainsFunc(p.own, lacks) &&
		!slices.ContainsFunc(p.anonymous, applies)
}

// fitsGrant reports whether a name fits the pattern of a grant. As in MySQL, _ stands for one byte.
func fitsGrant(pattern, name string) bool {
	// fits[i] says that the pattern so far matches the first i bytes.
	fits := make([]bool, len(name)+1)
	fits[0] = true
	for at := 0; at < len(pattern); at++ {
		isEscaped := pattern[at] == '\\' && at+1 < len(pattern)
		if isEscaped {
			at++
		}
		if c := pattern[at]; c == '%' && !isEscaped {
			for i := range len(name) {
				fits[i+1] = fits[i+1] || fits[i]
			}
		} else {
			for i := len(name); i > 0; i-- {
				fits[i] = fits[i-1] && (c == name[i-1] || c == '_' && !isEscaped)
			}
			fits[0] = false
		}
	}
	return fits[len(name)]
}
