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
	lines, err = r.directory.showGrants(ctx, name)
	return "Grants" + suffix, lines, err
}

var userTable = schema.Name{Database: "mysql", Table: "user"}

func (d *Directory) showGrants(ctx context.Context, name accounts.Name) (lines []string, err error) {
	account := d.accounts.Current().Named(name)
	if account == nil {
		return nil, sqlerr.New(mysql.ER_NONEXISTING_GRANT,
			"There is no such grant defined for user '%s' on host '%s'", name.User, name.Host)
	}
	if account.IsAdministrator() {
		return []string{"GRANT ALL PRIVILEGES ON *.* TO " + quoteAccount(name) + " WITH GRANT OPTION"}, nil
	}
	rows, err := d.query(ctx, shards.PrivilegeChecker, "SHOW GRANTS FOR "+shadowSQL(name))
	for _, row := range rows {
		lines = append(lines, d.Unshadow(row.Text(0), ""))
	}
	return lines, err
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
	require, lock := "NONE", "UNLOCK"
	if account.RequiresTLS {
		require = "SSL"
	}
	if account.Locked {
		lock = "LOCK"
	}
	return "CREATE USER " + quoteAccount(name) + " IDENTIFIED WITH 'caching_sha2_password'" + password +
		" REQUIRE " + require + " PASSWORD EXPIRE DEFAULT ACCOUNT " + lock +
		" PASSWORD HISTORY DEFAULT PASSWORD REUSE INTERVAL DEFAULT PASSWORD REQUIRE CURRENT DEFAULT", err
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
