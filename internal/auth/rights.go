package auth

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Rights is what one account may do, until accounts or privileges change.
type Rights struct {
	*accounts.Account
	// Shadow reaches the privilege checker as the account. It is nil for the administrator.
	Shadow *shards.Cluster

	identity identity
	set      *accounts.Set
	// active has the active roles, by their names on the privilege checker.
	active []accounts.Name

	directory *Directory
	// answers maps a grant to whether the account has it.
	answers  sync.Map
	answered atomic.Int64
	// databases maps a name to a usableDatabase.
	databases sync.Map
}

// resolve returns the name of an account in one of this account's statements.
func (r *Rights) resolve(account syntax.Account) accounts.Name {
	if account.Current {
		return r.Name
	}
	return accounts.Name{User: account.User, Host: account.Host}
}

// grant is a privilege on a table, on a database (a name without a table), or on everything (the zero name).
type grant struct {
	privilege string
	on        schema.Name
}

// maxAnswers bounds what is remembered for one account, whose statements can name any number of tables.
const maxAnswers = 1000

// Has reports whether the account has a privilege on a table, on a database (a name without a table),
// or on everything (the zero name).
func (r *Rights) Has(ctx context.Context, privilege string, on schema.Name) (has bool, err error) {
	if r.IsAdministrator() {
		return true, nil
	}
	if known, ok := r.answers.Load(grant{privilege, on}); ok {
		return known.(bool), nil
	}
	if on == (schema.Name{}) {
		has, err = r.directory.hasGlobally(ctx, privilege, r.grantees()...)
	} else {
		has, err = r.probe(ctx, privilege, on)
	}
	if err == nil && (on == schema.Name{} || r.answered.Add(1) <= maxAnswers) {
		r.answers.Store(grant{privilege, on}, has)
	}
	return has, err
}

// usableDatabase is one that the account could make its default under a version of the schema.
type usableDatabase struct {
	spelling string
	version  uint64
}

// RememberDatabase notes that the account may use a database, which the node spells in a given way. version is one that
// the schema had before the node was asked.
func (r *Rights) RememberDatabase(name, spelling string, version uint64) {
	if _, known := r.databases.Load(name); known || name == spelling || r.answered.Add(1) <= maxAnswers {
		r.databases.Store(name, usableDatabase{spelling, version})
	}
}

// KnownDatabase returns the spelling from [Rights.RememberDatabase], unless the schema has changed since.
func (r *Rights) KnownDatabase(name string) (spelling string, ok bool) {
	stored, _ := r.databases.Load(name)
	database, ok := stored.(usableDatabase)
	return database.spelling, ok && database.version == r.directory.catalog.Snapshot().SchemaVersion
}

// hasGlobally reports whether one of some MySQL users has a privilege that applies to no database, and that no partial
// revoke can therefore limit.
func (d *Directory) hasGlobally(ctx context.Context, privilege string, users ...accounts.Name) (bool, error) {
	rows, err := d.query(ctx, shards.PrivilegeChecker, fmt.Sprintf("SELECT 1 FROM information_schema.user_privileges "+
		"WHERE CAST(grantee AS BINARY) IN (%s) AND privilege_type = '%s'", literals(users), privilege))
	return len(rows) > 0, err
}

// literals returns a list of strings that spell users as information_schema does.
func literals(users []accounts.Name) string {
	return joinNames(users, func(user accounts.Name) string { return types.TextSQL(user.String()) })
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
