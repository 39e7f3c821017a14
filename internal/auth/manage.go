package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// management is one statement about accounts. The shadows are changed by the client's own shadow, so
// MySQL decides whether it may, and then the catalog follows.
type management struct {
	Request
	ctx      context.Context
	rights   *Rights
	change   *mdl.Change
	accounts *accounts.Set
	// named lists the accounts that the statement names, which need not exist.
	named    []accounts.Name
	warnings []sqlerr.Warning
}

// Manage carries out CREATE, ALTER, DROP or RENAME USER, SET PASSWORD, GRANT or REVOKE. When it
// returns, every proxy has the change.
func (r *Rights) Manage(ctx context.Context, q Request) ([]sqlerr.Warning, error) {
	d, m := r.directory, &management{Request: q, ctx: ctx}
	err := d.locks.Change(ctx, func(change *mdl.Change) (err error) {
		m.rights, err = d.Rights(r.Name)
		if err != nil {
			return err
		}
		m.change, m.accounts = change, d.accounts.Current()
		switch strings.ToUpper(q.Name(0)) {
		case "CREATE":
			return m.create()
		case "ALTER":
			return m.alter()
		case "SET":
			return m.setPassword()
		case "DROP":
			return m.drop()
		case "RENAME":
			return m.rename()
		}
		return m.grantOrRevoke()
	})
	for i := range m.warnings {
		m.warnings[i].Message = d.Unshadow(m.warnings[i].Message, "", m.named...)
	}
	if err != nil {
		e := *sqlerr.From(err)
		e.Message = d.Unshadow(e.Message, q.Host, m.named...)
		return m.warnings, &e
	}
	return m.warnings, nil
}

// asClient runs a statement on the home node with the client's privileges.
func (r *Rights) asClient(
	ctx context.Context, settings *shards.Settings, sql string,
) (*shards.Result, []sqlerr.Warning, error) {
	conns := cmp.Or(r.Shadow, r.directory.cluster).NewConns()
	defer conns.Finish()
	conns.Use(settings)
	result, err := conns.Fetch(ctx, shards.PrivilegeChecker, sql)
	return result, conns.TakeWarnings(), err
}

func (m *management) run(sql string) error {
	_, warnings, err := m.rights.asClient(m.ctx, m.Settings, sql)
	m.warnings = append(m.warnings, warnings...)
	return err
}

// find returns an account that the statement names, or nil. Only its like may touch the administrator.
func (m *management) find(name accounts.Name) (*accounts.Account, error) {
	m.named = append(m.named, name)
	account := m.accounts.Named(name)
	if account != nil && account.IsAdministrator() {
		return account, cmp.Or(m.rights.RequireAny(m.ctx, "CREATE USER"), m.rights.RequireAny(m.ctx, "SYSTEM_USER"))
	} else if account == nil {
		// A crash may have left a shadow without its account.
		_, err := m.rights.directory.askHome(m.ctx, "DROP USER IF EXISTS "+shadowOf(name))
		return nil, err
	}
	return account, nil
}

func (m *management) failedFor(name accounts.Name) error {
	return sqlerr.New(mysql.ER_CANNOT_USER, "Operation %s USER failed for %s", strings.ToUpper(m.Name(0)), name)
}

func (m *management) create() error {
	first := m.Skip(2, "IF", "NOT", "EXISTS")
	users, options, err := parseUsers(m.Input, first, m.rights)
	if err != nil {
		return err
	}
	var shadows []string
	var created []*accounts.Account
	for _, user := range users {
		existing, err := m.find(user.name)
		if err != nil {
			return err
		} else if existing != nil && existing.IsAdministrator() {
			if first == 2 {
				return m.failedFor(user.name)
			}
			continue
		}
		// The password also suits a node that asks for every kind of character.
		account := &accounts.Account{Name: user.name, ShadowPassword: rand.Text() + "a1!"}
		shadows = append(shadows, fmt.Sprintf("%s IDENTIFIED BY '%s'", shadowOf(user.name), account.ShadowPassword))
		if existing == nil && !slices.ContainsFunc(created, func(a *accounts.Account) bool {
			return a.Name == user.name
		}) {
			account.SetPassword(*cmp.Or(user.password, new("")))
			options.applyTo(account)
			created = append(created, account)
		}
	}
	if len(shadows) == 0 {
		return nil
	} else if err := m.run(string(m.Append(nil, 0, first)) + " " + strings.Join(shadows, ", ") +
		" PASSWORD EXPIRE NEVER"); err != nil {
		return err
	}
	return accounts.Save(context.WithoutCancel(m.ctx), m.change.Change, nil, created)
}

func (m *management) alter() error {
	first := m.Skip(2, "IF", "EXISTS")
	users, options, err := parseUsers(m.Input, first, m.rights)
	if err != nil {
		return err
	}
	return m.alterUsers(string(m.Append(nil, 0, first)), users, options)
}

func (m *management) alterUsers(verb string, users []userClause, options userOptions) error {
	var shadows []string
	var altered []*accounts.Account
	for _, user := range users {
		account, err := m.find(user.name)
		if err != nil {
			return err
		}
		ownPassword := user.name == m.rights.Name && options == userOptions{}
		if !ownPassword && (account == nil || !account.IsAdministrator()) {
			shadows = append(shadows, shadowOf(user.name))
		}
		if account != nil {
			account = new(*account)
			options.applyTo(account)
			if user.password != nil {
				account.SetPassword(*user.password)
			}
			altered = append(altered, account)
		}
	}
	// This changes nothing, but takes the same privileges.
	if len(shadows) > 0 {
		if err := m.run(verb + " " + strings.Join(shadows, ", ") + " ACCOUNT UNLOCK"); err != nil {
			return err
		}
	}
	return accounts.Save(m.ctx, m.change.Change, nil, altered)
}

func (m *management) setPassword() (err error) {
	user, i := userClause{name: m.rights.Name}, 2
	if m.Is(i, "FOR") {
		user.name, i, err = accountAt(m.Input, i+1, m.rights)
		if err != nil {
			return err
		}
	}
	if m.Is(i, "TO") || m.IsAny(i+2, "REPLACE", "RETAIN") {
		return sqlerr.Unsupported("this form of SET PASSWORD")
	} else if !m.Is(i, "=") || m.Kind(i+1) != lex.String || len(m.Tokens) != i+2 {
		return syntaxError()
	}
	user.password = new(string(m.Unquoted(i + 1)))
	err = m.alterUsers("ALTER USER", []userClause{user}, userOptions{})
	if sqlerr.Is(err, mysql.ER_CANNOT_USER) {
		return sqlerr.New(mysql.ER_PASSWORD_NO_MATCH, "Can't find any matching row in the user table")
	}
	return err
}

// list reads the accounts from token i on, and returns the place after them.
func (m *management) list(i int) (names []accounts.Name, next int, err error) {
	for more := true; more; i, more = m.Skip(i, ","), m.Is(i, ",") {
		var name accounts.Name
		name, i, err = accountAt(m.Input, i, m.rights)
		if err != nil {
			return nil, i, err
		}
		names = append(names, name)
	}
	return names, i, nil
}

// shadows returns the list of the accounts' shadows as SQL, and whether the administrator was left out.
func (m *management) shadows(names []accounts.Name) (list string, administrator bool, err error) {
	var shadows []string
	for _, name := range names {
		if account, err := m.find(name); err != nil {
			return "", false, err
		} else if account != nil && account.IsAdministrator() {
			administrator = true
		} else {
			shadows = append(shadows, shadowOf(name))
		}
	}
	return strings.Join(shadows, ", "), administrator, nil
}

func (m *management) drop() error {
	first := m.Skip(2, "IF", "EXISTS")
	names, end, err := m.list(first)
	if err != nil {
		return err
	} else if end != len(m.Tokens) {
		return m.SyntaxError(end)
	}
	shadows, _, err := m.shadows(names)
	if err == nil && shadows != "" {
		err = m.run(string(m.Append(nil, 0, first)) + " " + shadows)
	}
	if err != nil {
		return err
	}
	for node := 1; node < m.rights.directory.cluster.Size() && shadows != ""; node++ {
		_, _ = m.rights.directory.ask(m.ctx, shards.On(node), "DROP USER IF EXISTS "+shadows) // nobody can log in as one that stays
	}
	return accounts.Save(context.WithoutCancel(m.ctx), m.change.Change, names, nil)
}

func (m *management) rename() error {
	from, to, err := accountAt(m.Input, 2, m.rights)
	if err != nil {
		return err
	} else if !m.Is(to, "TO") {
		return m.SyntaxError(to)
	}
	name, end, err := accountAt(m.Input, to+1, m.rights)
	if err != nil {
		return err
	} else if end != len(m.Tokens) || name.User == "" {
		return sqlerr.Unsupported("RENAME USER of several accounts, or to an anonymous one")
	}
	account, err := m.find(from)
	if err != nil {
		return err
	}
	taken, err := m.find(name)
	switch {
	case err != nil:
	case taken != nil:
		err = cmp.Or(m.rights.RequireAny(m.ctx, "CREATE USER"), m.failedFor(from))
	case account == nil || !account.IsAdministrator():
		err = m.run("RENAME USER " + shadowOf(from) + " TO " + shadowOf(name))
	}
	if err != nil {
		return err
	}
	account = new(*account)
	account.Name = name
	return accounts.Save(context.WithoutCancel(m.ctx), m.change.Change, []accounts.Name{from},
		[]*accounts.Account{account})
}

func (m *management) grantOrRevoke() error {
	on, first := m.Find(0, "ON"), max(m.Find(0, "TO"), m.Find(0, "FROM"))+1
	switch {
	case first == 0:
		return m.SyntaxError(len(m.Tokens))
	case m.Find(0, "PROXY") >= 0 && m.Find(0, "PROXY") < on, on < 0 && m.Find(0, "GRANT", "OPTION") < 0:
		return sqlerr.Unsupported("roles and proxy users")
	case m.Find(on, "shoal", ".") > 0 || on > 0 && strings.EqualFold(m.Name(on+1), schema.CatalogDatabase) &&
		m.Is(on+2, "."):
		return m.rights.deniedDatabase(schema.CatalogDatabase)
	}
	names, end, err := m.list(first)
	if err != nil {
		return err
	} else if m.Is(end, "IDENTIFIED") {
		return syntaxError()
	} else if m.Find(end, "AS") >= 0 {
		return sqlerr.Unsupported("GRANT ... AS")
	}
	shadows, administrator, err := m.shadows(names)
	switch {
	case err != nil:
		return err
	case administrator && m.Is(0, "REVOKE"):
		return sqlerr.Unsupported("REVOKE from the administrator: create another account, and lock or drop this one")
	case shadows == "":
		return nil
	}
	accounts.Touch(m.change.Change)
	return m.run(fmt.Sprintf("%s %s %s", m.Append(nil, 0, first), shadows, m.Append(nil, end, len(m.Tokens))))
}
