package auth

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Show answers SHOW GRANTS and SHOW CREATE USER with a heading and lines, in UTF-8.
func (r *Rights) Show(ctx context.Context, q Request) (heading string, lines []string, err error) {
	name, end, grants := r.Name, 2, q.Is(1, "GRANTS")
	if !grants || q.Is(2, "FOR") {
		name, end, err = accountAt(q.Input, 3, r)
		if err != nil {
			return "", nil, err
		}
	}
	if q.Is(end, "USING") {
		return "", nil, sqlerr.Unsupported("roles")
	} else if end != len(q.Tokens) {
		return "", nil, q.SyntaxError(end)
	} else if name != r.Name {
		if err := r.require(ctx, schema.Name{Database: "mysql", Table: "user"}, "SELECT"); err != nil {
			return "", nil, err
		}
	}
	account, quoted := r.directory.accounts.Current().Named(name), lex.QuoteName(name.User)+"@"+lex.QuoteName(name.Host)
	heading = " for " + name.User + "@" + name.Host
	switch {
	case account == nil && grants:
		return "", nil, sqlerr.New(mysql.ER_NONEXISTING_GRANT,
			"There is no such grant defined for user '%s' on host '%s'", name.User, name.Host)
	case account == nil:
		return "", nil, sqlerr.New(mysql.ER_CANNOT_USER, "Operation SHOW CREATE USER failed for %s", name)
	case !grants:
		require, lock := map[bool]string{true: "SSL", false: "NONE"}, map[bool]string{true: "LOCK", false: "UNLOCK"}
		return "CREATE USER" + heading, []string{"CREATE USER " + quoted + " REQUIRE " + require[account.RequiresTLS] +
			" ACCOUNT " + lock[account.Locked]}, nil
	case account.IsAdministrator():
		return "Grants" + heading, []string{"GRANT ALL PRIVILEGES ON *.* TO " + quoted + " WITH GRANT OPTION"}, nil
	}
	rows, err := r.directory.askHome(ctx, "SHOW GRANTS FOR "+shadowOf(name))
	for _, row := range rows {
		lines = append(lines, r.directory.Unshadow(string(row[0]), ""))
	}
	return "Grants" + heading, lines, err
}
