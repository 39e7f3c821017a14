package auth

import (
	"context"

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
	if name != r.Name {
		if err := r.require(ctx, schema.Name{Database: "mysql", Table: "user"}, "SELECT"); err != nil {
			return "", nil, err
		}
	}
	suffix := " for " + name.User + "@" + name.Host
	if stmt.Grants {
		lines, err = r.directory.showGrants(ctx, name)
		return "Grants" + suffix, lines, err
	}
	account := r.directory.accounts.Current().Named(name)
	if account == nil {
		return "", nil, sqlerr.New(mysql.ER_CANNOT_USER, "Operation SHOW CREATE USER failed for %s", name)
	}
	return "CREATE USER" + suffix, []string{createUserSQL(account)}, nil
}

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

func createUserSQL(account *accounts.Account) string {
	require, lock := "NONE", "UNLOCK"
	if account.RequiresTLS {
		require = "SSL"
	}
	if account.Locked {
		lock = "LOCK"
	}
	return "CREATE USER " + quoteAccount(account.Name) + " REQUIRE " + require + " ACCOUNT " + lock
}

func quoteAccount(name accounts.Name) string {
	return lex.QuoteName(name.User) + "@" + lex.QuoteName(name.Host)
}
