package auth

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// secretTables hold sealed secrets, and are the administrator's alone.
var secretTables = []string{
	"catalog_accounts", "catalog_gossip", "catalog_jobs", "catalog_keys", "catalog_nodes", "catalog_password_forms",
}

func isCatalog(database string) bool { return strings.EqualFold(database, schema.CatalogDatabase) }

// CheckDatabase keeps all but those with SUPER from Shoal's catalog, whatever global privileges they have.
func (r *Rights) CheckDatabase(ctx context.Context, database string) error {
	if !isCatalog(database) {
		return nil
	}
	if super, err := r.HasAny(ctx, "SUPER"); super || err != nil {
		return err
	}
	return r.deniedDatabase(database)
}

// checkCatalogMentions applies [Rights.CheckDatabase] to every name that may be that of a database, and refuses every
// name that may be that of a secret table.
func (r *Rights) checkCatalogMentions(ctx context.Context, in syntax.Input) error {
	takesDatabase := in.IsAny(0, "SHOW", "CREATE", "ALTER", "DROP")
	for i := range in.Tokens {
		if !in.IsName(i) {
			continue
		}
		name, database := in.Identifier(i), in.Database
		if in.Is(i-1, ".") {
			database = in.Identifier(i - 2)
		} else if in.Is(i+1, ".") || takesDatabase && in.IsAny(i-1, "FROM", "IN", "DATABASE", "SCHEMA") {
			if err := r.CheckDatabase(ctx, name); err != nil {
				return err
			}
		}
		if isCatalog(database) && slices.Contains(secretTables, strings.ToLower(name)) {
			return sqlerr.New(mysql.ER_TABLEACCESS_DENIED_ERROR,
				"SELECT command denied to user '%s'@'' for table '%s'", r.Name.Shadow(), name)
		}
	}
	return nil
}
