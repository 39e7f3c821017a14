package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Rights is what one account may do, until accounts or privileges change.
type Rights struct {
	*accounts.Account
	// Shadow reaches the privilege checker as the account. It is nil for the administrator.
	Shadow *shards.Cluster

	directory *Directory
	grants    atomic.Pointer[[]grant]
}

// resolve returns the name of an account in one of this account's statements.
func (r *Rights) resolve(account syntax.Account) accounts.Name {
	if account.Current {
		return r.Name
	}
	return accounts.Name{User: account.User, Host: account.Host}
}

// grant is one privilege. Its database is empty if it is global, and a pattern if its table is empty.
type grant struct {
	privilege string
	on        schema.Name
}

func (r *Rights) readGrants(ctx context.Context) ([]grant, error) {
	if grants := r.grants.Load(); grants != nil {
		return *grants, nil
	}
	sql := fmt.Sprintf(`SELECT p, CAST(d AS BINARY), CAST(t AS BINARY) FROM (
		SELECT grantee, privilege_type p, '' d, '' t FROM information_schema.user_privileges
		UNION ALL SELECT grantee, privilege_type, table_schema, '' FROM information_schema.schema_privileges
		UNION ALL SELECT grantee, privilege_type, table_schema, table_name FROM information_schema.table_privileges) g
		WHERE grantee = '''%s''@''%%'''`, r.Name.Shadow())
	rows, err := r.directory.query(ctx, shards.PrivilegeChecker, sql)
	if err != nil {
		return nil, err
	}
	grants := make([]grant, len(rows))
	for i, row := range rows {
		grants[i] = grant{row.Text(0), schema.Name{Database: row.Text(1), Table: row.Text(2)}}
	}
	r.grants.Store(&grants)
	return grants, nil
}

// Has reports whether the account has a privilege on a table, on a database (a name without a table),
// or on everything (the zero name).
func (r *Rights) Has(ctx context.Context, privilege string, on schema.Name) (bool, error) {
	if r.IsAdministrator() {
		return true, nil
	}
	grants, err := r.readGrants(ctx)
	if err != nil {
		return false, err
	}
	return allows(grants, privilege, r.directory.catalog.Snapshot().Fold(on)), nil
}

func allows(grants []grant, privilege string, on schema.Name) bool {
	database := schema.Name{Database: bestPattern(grants, on.Database)}
	return slices.ContainsFunc(grants, func(g grant) bool {
		covers := g.on.Database == "" || g.on == database || g.on.Table != "" && g.on == on
		return covers && g.privilege == privilege
	})
}

// bestPattern returns the most specific pattern that matches a database, or "". As in MySQL, the privileges of
// the other matching patterns do not count.
func bestPattern(grants []grant, database string) (best string) {
	for _, g := range grants {
		pattern := g.on.Database
		if database == "" || pattern == "" || g.on.Table != "" || !accounts.MatchesPattern(pattern, database) {
			continue
		}
		if best == "" || accounts.Specificity(pattern) > accounts.Specificity(best) {
			best = pattern
		}
	}
	return best
}

// HasAny reports whether the account has one of some global privileges.
func (r *Rights) HasAny(ctx context.Context, privileges ...string) (bool, error) {
	for _, privilege := range privileges {
		if has, err := r.Has(ctx, privilege, schema.Name{}); has || err != nil {
			return has, err
		}
	}
	return false, nil
}

// RequireAny returns MySQL's error unless the account has one of some global privileges.
func (r *Rights) RequireAny(ctx context.Context, privileges ...string) error {
	if has, err := r.HasAny(ctx, privileges...); has || err != nil {
		return err
	}
	return sqlerr.New(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
		"Access denied; you need (at least one of) the %s privilege(s) for this operation",
		strings.Join(privileges, " or "))
}

// require returns MySQL's error unless the account has all the privileges on a table or database.
func (r *Rights) require(ctx context.Context, on schema.Name, privileges ...string) error {
	for _, privilege := range privileges {
		switch has, err := r.Has(ctx, privilege, on); {
		case err != nil:
			return err
		case has:
		case on.Table == "":
			return r.deniedDatabase(on.Database)
		default:
			return sqlerr.New(mysql.ER_TABLEACCESS_DENIED_ERROR, "%s command denied to user '%s'@'' for table '%s'",
				privilege, r.Name.Shadow(), on.Table)
		}
	}
	return nil
}

func (r *Rights) deniedDatabase(database string) error {
	return sqlerr.New(mysql.ER_DBACCESS_DENIED_ERROR, "Access denied for user %s to database '%s'", r.Name, database)
}

// CheckDatabase keeps all but those with SUPER from Shoal's catalog, whatever global privileges they have.
func (r *Rights) CheckDatabase(ctx context.Context, database string) error {
	if !strings.EqualFold(database, schema.CatalogDatabase) {
		return nil
	}
	if super, err := r.HasAny(ctx, "SUPER"); super || err != nil {
		return err
	}
	return r.deniedDatabase(database)
}
