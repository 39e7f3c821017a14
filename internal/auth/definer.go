package auth

import (
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// kindsWithDefiner are the statements that store a definer.
var kindsWithDefiner = []string{
	"CREATE VIEW", "ALTER VIEW", "CREATE TRIGGER", "CREATE PROCEDURE", "CREATE FUNCTION", "CREATE EVENT", "ALTER EVENT",
}

// WithDefiner returns the SQL of a statement that defines a view or a stored program, with a shadow as its
// definer. Otherwise the definer would be the service account. It returns nil if the statement may run as it is.
func (r *Rights) WithDefiner(ctx context.Context, in syntax.Input) ([]byte, error) {
	if !in.IsAny(0, "CREATE", "ALTER") {
		return nil, nil
	}
	h := syntax.Parse(in).Head()
	if !slices.Contains(kindsWithDefiner, h.Kind()) {
		return nil, nil
	}
	definer, err := r.definer(ctx, h.Definer)
	if definer == nil || err != nil {
		return nil, err
	}
	clause := ""
	if !definer.IsAdministrator() {
		clause = "DEFINER = " + shadowSQL(definer.Name)
		if err := r.directory.createDefinerOnDataNodes(ctx, definer.Name); err != nil {
			return nil, err
		}
	}
	before, after := lex.Span{To: h.DefinerClause.From}, in.From(h.DefinerClause.To)
	return fmt.Appendf(nil, "%s %s %s", in.Source(before), clause, in.Source(after)), nil
}

// ClientDefiner is for SQL from [Rights.WithDefiner]. It returns the DEFINER clause that SHOW CREATE will have, or
// nothing if the statement needs no other than its own.
func (r *Rights) ClientDefiner(ctx context.Context, in syntax.Input) (string, error) {
	h := syntax.Parse(in).Head()
	if !slices.Contains(kindsWithDefiner, h.Kind()) {
		return "", nil
	}
	all := r.directory.accounts.Current().All()
	at := slices.IndexFunc(all, func(account *accounts.Account) bool {
		if h.Definer == nil {
			return account.IsAdministrator()
		}
		return r.resolve(*h.Definer) == accounts.Name{User: account.Shadow(), Host: "%"}
	})
	if at < 0 {
		return "", nil
	}
	name := all[at].Name
	if h.Definer == nil && name.User == r.directory.cluster.Nodes()[shards.PrivilegeChecker.Node()].User {
		// The administrator has the service account's name, which is then shown with its own host.
		rows, err := r.directory.query(ctx, shards.PrivilegeChecker, "SELECT SUBSTRING_INDEX(CURRENT_USER(), '@', -1)")
		if err != nil {
			return "", err
		}
		name.Host = rows[0].Text(0)
	}
	return "DEFINER = " + in.Quote(name.User) + "@" + in.Quote(name.Host), nil
}

// definer returns the account that a DEFINER clause names, or nil if it is none of Shoal's. Naming anyone else
// requires a privilege.
func (r *Rights) definer(ctx context.Context, clause *syntax.Account) (*accounts.Account, error) {
	if clause == nil {
		return r.Account, nil
	}
	if clause.Err != nil {
		return nil, clause.Err
	}
	name, all := r.resolve(*clause), r.directory.accounts.Current()
	definer := all.Named(name)
	// A dump names the shadow instead of the account.
	for _, account := range all.All() {
		if name == (accounts.Name{User: account.Shadow(), Host: "%"}) {
			definer = account
		}
	}
	if definer != nil && definer.Name == r.Name {
		return definer, nil
	}
	if err := r.RequireAny(ctx, "SUPER", "SET_ANY_DEFINER"); err != nil {
		return nil, err
	}
	return definer, r.protectSystemUser(ctx, name, definer)
}

// protectSystemUser requires SYSTEM_USER to name a definer that has it, as the service account does. account is nil if
// the definer is a user of the privilege checker itself.
func (r *Rights) protectSystemUser(ctx context.Context, name accounts.Name, account *accounts.Account) error {
	mayNameAny, err := r.HasAny(ctx, "SYSTEM_USER")
	if mayNameAny || err != nil {
		return err
	}
	if account != nil {
		name = accounts.Name{User: account.Shadow(), Host: "%"}
	}
	isSystem := isAdministrator(account)
	switch {
	case !r.directory.cluster.Dialect().Features().SystemUsers:
		isSystem = isSystem || account == nil // the node cannot say which of its own users may read the catalog
	case !isSystem:
		isSystem, err = r.directory.hasGlobally(ctx, "SYSTEM_USER", name)
	}
	if !isSystem {
		return err
	}
	return r.RequireAny(ctx, "SYSTEM_USER")
}

// createDefinerOnDataNodes lets the copies of a view work on every node. The privilege checker decides who may use
// the view, so on the other nodes the definer has broad privileges but cannot log in.
func (d *Directory) createDefinerOnDataNodes(ctx context.Context, name accounts.Name) error {
	statements := []string{
		createLockedUser(name),
		"GRANT SELECT, INSERT, UPDATE, DELETE ON *.* TO " + shadowSQL(name),
	}
	for _, node := range d.otherNodes() {
		for _, sql := range statements {
			if _, err := d.query(ctx, node, sql); err != nil {
				return err
			}
		}
	}
	return nil
}

// AfterDefinition grants the creator of a routine EXECUTE and ALTER ROUTINE on it, as MySQL does.
func (r *Rights) AfterDefinition(ctx context.Context, in syntax.Input) error {
	if r.IsAdministrator() {
		return nil
	}
	p, ok := syntax.Parse(in).(*syntax.Program)
	if !ok || p.Kind() != "CREATE PROCEDURE" && p.Kind() != "CREATE FUNCTION" {
		return nil
	}
	if in.Is(p.Keyword+1, "IF") { // the routine may have existed, and be someone else's
		return nil
	}
	if p.Name.Err != nil {
		return p.Name.Err
	}
	grant := fmt.Sprintf("GRANT EXECUTE, ALTER ROUTINE ON %s %s.%s TO %s",
		p.Object, lex.QuoteName(p.Name.Name.Database), lex.QuoteName(p.Name.Name.Table), shadowSQL(r.Name))
	return r.directory.locks.Change(ctx, func(change *mdl.Change) error {
		accounts.Touch(change.Change)
		_, err := r.directory.query(ctx, shards.PrivilegeChecker, grant)
		return err
	})
}
