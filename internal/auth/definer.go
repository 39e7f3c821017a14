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

var definedKinds = []string{
	"CREATE VIEW", "ALTER VIEW", "CREATE TRIGGER", "CREATE PROCEDURE", "CREATE FUNCTION", "CREATE EVENT", "ALTER EVENT",
}

// WithDefiner returns the SQL of a statement that defines a view or a stored program, with a shadow as
// its definer. Without one it would be the service account's. It returns nil if the statement may run
// as it is.
func (r *Rights) WithDefiner(ctx context.Context, s syntax.Input) ([]byte, error) {
	if !s.IsAny(0, "CREATE", "ALTER") {
		return nil, nil
	}
	kind, next := subjectOf(s)
	if !slices.Contains(definedKinds, kind) {
		return nil, nil
	}
	clause, definer := lex.Span{From: next - 1, To: next - 1}, r.Account
	if s.Is(next-4, "SQL", "SECURITY") {
		clause = lex.Span{From: next - 4, To: next - 4}
	}
	if at := s.Find(0, "DEFINER", "="); at >= 0 && at < next {
		name, end, err := accountAt(s, at+2, r)
		if err != nil {
			return nil, err
		}
		clause, definer = lex.Span{From: at, To: end}, r.directory.accounts.Current().Named(name)
		// A dump names the shadow.
		for _, account := range r.directory.accounts.Current().All() {
			if name == (accounts.Name{User: account.Shadow(), Host: "%"}) {
				definer = account
			}
		}
		if definer == nil || definer.Name != r.Name {
			if err := r.RequireAny(ctx, "SUPER", "SET_ANY_DEFINER"); err != nil {
				return nil, err
			}
		}
	}
	if definer == nil {
		return nil, nil
	}
	named := ""
	if !definer.IsAdministrator() {
		named = "DEFINER = " + shadowOf(definer.Name)
		if err := r.directory.spreadDefiner(ctx, definer.Name); err != nil {
			return nil, err
		}
	}
	return fmt.Appendf(nil, "%s %s %s", s.Source(lex.Span{To: clause.From}), named,
		s.Source(s.From(clause.To))), nil
}

// spreadDefiner lets the copies of a view work on the other nodes. Whether it may be used is decided on
// the home node, so there the definer is a user that may do much but cannot log in.
func (d *Directory) spreadDefiner(ctx context.Context, name accounts.Name) error {
	for node := range d.cluster.Size() {
		if node == shards.PrivilegeChecker.Node() {
			continue
		}
		for _, sql := range []string{
			"CREATE USER IF NOT EXISTS %s ACCOUNT LOCK", "GRANT SELECT, INSERT, UPDATE, DELETE ON *.* TO %s",
		} {
			if _, err := d.ask(ctx, shards.On(node), fmt.Sprintf(sql, shadowOf(name))); err != nil {
				return err
			}
		}
	}
	return nil
}

// AfterDefinition gives the maker of a routine the privileges that MySQL does.
func (r *Rights) AfterDefinition(ctx context.Context, s syntax.Input) error {
	kind, next := subjectOf(s)
	if r.IsAdministrator() || kind != "CREATE PROCEDURE" && kind != "CREATE FUNCTION" || s.Is(next, "IF") {
		return nil
	}
	name, _, err := s.TableName(next)
	if err != nil {
		return err
	}
	return r.directory.locks.Change(ctx, func(change *mdl.Change) error {
		accounts.Touch(change.Change)
		_, err := r.directory.askHome(ctx, fmt.Sprintf("GRANT EXECUTE, ALTER ROUTINE ON %s %s.%s TO %s",
			s.Name(next-1), lex.QuoteName(name.Database), lex.QuoteName(name.Table), shadowOf(r.Name)))
		return err
	})
}
