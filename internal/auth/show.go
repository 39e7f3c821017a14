package auth

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Show answers SHOW GRANTS and SHOW CREATE USER with a heading and lines, in UTF-8.
func (r *Rights) Show(ctx context.Context, q Request) (heading string, lines []string, err error) {
	stmt, ok := syntax.Parse(q.Input).(*syntax.ShowAccount)
	if !ok {
		return "", nil, q.SyntaxError(0)
	}
	if stmt.Err != nil {
		return "", nil, stmt.Err
	}
	name := r.resolve(stmt.Account)
	suffix := " for " + name.User + "@" + name.Host
	if !stmt.Grants {
		line, err := r.showCreateUser(ctx, q, name)
		return "CREATE USER" + suffix, []string{line}, err
	}
	if name != r.Name {
		if err := r.require(ctx, userTable, "SELECT"); err != nil {
			return "", nil, err
		}
	}
	lines, err = r.showGrants(ctx, name, stmt)
	return "Grants" + suffix, lines, err
}

var userTable = schema.Name{Database: "mysql", Table: "user"}

func (r *Rights) showGrants(ctx context.Context, name accounts.Name, s *syntax.ShowAccount) ([]string, error) {
	account := r.set.Named(name)
	if account == nil {
		return nil, sqlerr.New(mysql.ER_NONEXISTING_GRANT,
			"There is no such grant defined for user '%s' on host '%s'", name.User, name.Host)
	}
	using, err := r.rolesOf(name, s.Using)
	if err != nil {
		return nil, err
	}
	if account.IsAdministrator() {
		lines := []string{"GRANT ALL PRIVILEGES ON *.* TO " + quoteAccount(name) + " WITH GRANT OPTION"}
		if roles := r.set.Roles.Granted(name.OnNode()); len(roles) > 0 {
			lines = append(lines, "GRANT "+r.showRoles(roles)+" TO "+quoteAccount(name))
		}
		return lines, nil
	}
	// Only the account's own connection also shows what its active and mandatory roles give it.
	cluster, sql := r.directory.cluster, "SHOW GRANTS FOR "+shadowSQL(name)
	if s.Account.Current {
		cluster, sql = r.Shadow, "SHOW GRANTS FOR CURRENT_USER()"
	}
	if len(using) > 0 {
		sql += " USING " + joinNames(using, quoteAccount)
	}
	conns := cluster.NewConns()
	defer conns.Finish()
	shown, err := conns.Fetch(ctx, shards.PrivilegeChecker, sql)
	if err != nil {
		return nil, err
	}
	lines := make([]string, len(shown.Rows))
	for i, row := range shown.Rows {
		lines[i] = r.showGrant(row.Text(0))
	}
	return lines, nil
}

// showGrant returns a line of the privilege checker's SHOW GRANTS with the names of accounts.
func (r *Rights) showGrant(line string) string {
	in, err := syntax.Scan(line, "", lex.Mode{})
	if err != nil {
		return r.directory.Unshadow(line, "")
	}
	grant, ok := syntax.Parse(in).(*syntax.Grant)
	if !ok || grant.Roles == nil {
		return r.directory.Unshadow(line, "")
	}
	roles := make([]accounts.Name, len(grant.Roles))
	for i, role := range grant.Roles {
		roles[i] = r.resolve(role)
	}
	return "GRANT " + r.showRoles(roles) + " TO " + r.directory.Unshadow(in.Source(in.From(grant.To)), "")
}

func (r *Rights) showCreateUser(ctx context.Context, q Request, name accounts.Name) (string, error) {
	if name != r.Name {
		if err := r.require(ctx, schema.Name{Database: userTable.Database}, "SELECT"); err != nil {
			return "", err
		}
	}
	account := r.directory.accounts.Current().Named(name)
	if account == nil {
		return "", sqlerr.New(mysql.ER_CANNOT_USER, "Operation SHOW CREATE USER failed for %s", name)
	}
	password, err := r.passwordClause(ctx, account, q.Settings.Variable("print_identified_with_as_hex") == "1")
	plugin, roles, require, expire, lock := mysql.AUTH_CACHING_SHA2_PASSWORD, "", "NONE", " DEFAULT", "UNLOCK"
	if account.HasNativeHash() {
		plugin = mysql.AUTH_NATIVE_PASSWORD
	}
	if defaults := r.set.Roles.Defaults(name.OnNode()); len(defaults) > 0 {
		roles = " DEFAULT ROLE " + r.showRoles(defaults)
	}
	if account.Expired {
		expire = ""
	}
	if account.RequiresTLS {
		require = "SSL"
	}
	if account.Locked {
		lock = "LOCK"
	}
	return "CREATE USER " + quoteAccount(name) + " IDENTIFIED WITH '" + plugin + "'" + password + roles +
		" REQUIRE " + require + limitsClause(account.Limits) + " PASSWORD EXPIRE" + expire + " ACCOUNT " + lock +
		" PASSWORD HISTORY DEFAULT PASSWORD REUSE INTERVAL DEFAULT PASSWORD REQUIRE CURRENT DEFAULT", err
}

func limitsClause(limits accounts.Limits) (clause string) {
	if limits.ConnectionsPerHour > 0 {
		clause += fmt.Sprint(" MAX_CONNECTIONS_PER_HOUR ", limits.ConnectionsPerHour)
	}
	if limits.Connections > 0 {
		clause += fmt.Sprint(" MAX_USER_CONNECTIONS ", limits.Connections)
	}
	if clause == "" {
		return ""
	}
	return " WITH" + clause
}

// passwordClause returns the AS clause with an account's hash, or nothing if it has no password.
func (r *Rights) passwordClause(ctx context.Context, account *accounts.Account, asHex bool) (string, error) {
	hash := string(account.PasswordHash)
	if hash == "" {
		return "", nil
	}
	if maySee, err := r.Has(ctx, "SELECT", userTable); !maySee {
		return " AS <secret>", err
	}
	if !accounts.IsSHA2Hash(hash) {
		_, forms, err := r.directory.accounts.Latest(ctx, account)
		if err != nil {
			return "", err
		}
		if forms != nil && account.HasNativeHash() {
			return " AS '" + forms.Native.Hash() + "'", nil
		}
		if forms == nil || forms.SHA2 == "" {
			return "", sqlerr.Unsupported("SHOW CREATE USER for a password that is older than the cluster's key, " +
				"until it is set again or used with caching_sha2_password")
		}
		hash = forms.SHA2
	}
	if asHex {
		return fmt.Sprintf(" AS 0x%X", hash), nil
	}
	return " AS '" + escapes.Replace(hash) + "'", nil
}

// escapes are those that MySQL puts in the salt of a hash.
var escapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\x1a", `\Z`)

func quoteAccount(name accounts.Name) string {
	return lex.QuoteName(name.User) + "@" + lex.QuoteName(name.Host)
}
