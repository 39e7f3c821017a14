package sysview

import (
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/session/stmt"
)

// grantTables has the tables that name users. Each has the prefixes of its pairs of columns USER and HOST, of which the
// first pair names whose row it is. information_schema has the one column GRANTEE instead.
var grantTables = map[string][]string{
	"mysql.user": {""}, "mysql.db": {""}, "mysql.tables_priv": {""}, "mysql.columns_priv": {""},
	"mysql.procs_priv": {""}, "mysql.global_grants": {""},
	"mysql.default_roles": {"", "DEFAULT_ROLE_"}, "mysql.role_edges": {"TO_", "FROM_"},
	"information_schema.user_privileges": nil, "information_schema.schema_privileges": nil,
	"information_schema.table_privileges": nil, "information_schema.column_privileges": nil,
}

// grantTableQuery returns the query for a grant table, which has Shoal's accounts in place of the home node's users.
// The administrator has the privileges of Shoal's own user.
func grantTableQuery(c *stmt.Context, table string) (string, error) {
	own, err := c.Directory.ServiceAccount(c.Ctx)
	if err != nil {
		return "", err
	}
	prefixes := grantTables[table]
	known := accountTable(c, own, len(prefixes) > 1)
	from, expressions := table, map[string]string{}
	if prefixes == nil {
		from += " JOIN " + known + " a0 ON CAST(GRANTEE AS BINARY) = a0.node_name"
		expressions["GRANTEE"] = "a0.account_name"
	}
	for i, prefix := range prefixes {
		from += fmt.Sprintf(" JOIN %s a%d ON CAST(%sUSER AS BINARY) = a%[2]d.node_user "+
			"AND CAST(%[3]sHOST AS BINARY) = a%[2]d.node_host", known, i, prefix)
		expressions[prefix+"USER"] = fmt.Sprintf("a%d.account_user", i)
		expressions[prefix+"HOST"] = fmt.Sprintf("a%d.account_host", i)
	}
	if table == "mysql.user" {
		for _, column := range userColumns {
			name := strings.Fields(column)[0]
			expressions[strings.ToUpper(strings.TrimPrefix(name, "its_"))] = "a0." + name
		}
	}
	return replacing(c, table, from, expressions)
}

const exactText = " VARCHAR(300) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

// userColumns are the columns of mysql.user whose values the catalog has.
var userColumns = []string{
	"its_account_locked" + shortText, "its_password_expired" + shortText, "its_ssl_type" + shortText,
	"its_plugin" + shortText, "its_authentication_string" + shortText,
	"its_max_connections INT UNSIGNED", "its_max_user_connections INT UNSIGNED",
}

// accountTable returns a table of the accounts, each with its user on the home node. forRoles asks for the user that
// has the account's roles, which differs for the administrator.
func accountTable(c *stmt.Context, own accounts.Name, forRoles bool) string {
	choose := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	var rows [][]any
	for _, a := range c.Accounts.Current().All() {
		user := a.OnNode()
		if a.IsAdministrator() && !forRoles {
			user = own
		}
		rows = append(rows, []any{
			user.User, user.Host, user.String(), a.User, a.Host, a.String(),
			choose(a.Locked, "Y", "N"), choose(a.Expired, "Y", "N"), choose(a.RequiresTLS, "ANY", ""),
			choose(a.HasNativeHash(), "mysql_native_password", "caching_sha2_password"),
			choose(len(a.PasswordHash) > 0, "<secret>", ""), // a hash must not reach the node's logs
			a.Limits.ConnectionsPerHour, a.Limits.Connections,
		})
	}
	const binary = " VARBINARY(600)"
	return "(" + ownView{columns: append([]string{
		"node_user" + binary, "node_host" + binary, "node_name" + binary,
		"account_user" + exactText, "account_host" + shortText, "account_name" + shortText,
	}, userColumns...)}.query(rows) + ")"
}
