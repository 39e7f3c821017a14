package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Account is the name of an account.
type Account struct {
	lex.Span
	// User is in UTF-8. Host is in lower case, and % if it was left out.
	User, Host string
	// Current says that the client's own account is meant. User and Host are then empty.
	Current bool
	// Err says that the name is missing or too long. In a statement about accounts, the statement's Err
	// includes it.
	Err error
}

func (a Account) isAnonymous() bool { return !a.Current && a.User == "" }

// DropUsers is DROP USER or DROP ROLE.
type DropUsers struct {
	Header
	Accounts []Account
	Err      error
}

// RenameUser is RENAME USER, of one account.
type RenameUser struct {
	Header
	Old, New Account
	Err      error
}

// Grant is GRANT or REVOKE. Its Header reaches up to the first account, and so holds the privileges.
type Grant struct {
	Header
	// OnCatalog says that the privileges are on the catalog's database. It is to be reported before Err.
	OnCatalog bool
	// Roles is set if roles are granted rather than privileges.
	Roles    []Account
	Accounts []Account
	// Options is all that follows the accounts.
	Options lex.Span
	Err     error
}

// ShowAccount is SHOW GRANTS or SHOW CREATE USER.
type ShowAccount struct {
	Header
	// Grants tells the first of these from the second.
	Grants  bool
	Account Account
	Using   []Account
	Err     error
}

// IsAboutAccounts reports whether a statement is about accounts, roles or privileges. It looks only at the first
// tokens.
func IsAboutAccounts(in Input) bool {
	return in.IsAny(0, "GRANT", "REVOKE") || in.IsAny(0, "CREATE", "ALTER", "DROP", "RENAME") && in.Is(1, "USER") ||
		in.IsAny(0, "CREATE", "DROP", "SET") && in.Is(1, "ROLE") || in.Is(0, "SET", "DEFAULT", "ROLE") ||
		in.Is(0, "SET", "PASSWORD") || in.Is(0, "SHOW", "GRANTS") || in.Is(0, "SHOW", "CREATE", "USER")
}

func (in Input) accountStatement() Statement {
	h := Header{Input: in, Verb: in.keyword(0)}
	switch h.Verb {
	case "GRANT", "REVOKE":
		g := &Grant{Header: h}
		g.Err = g.read()
		return g
	case "SET":
		switch in.keyword(1) {
		case "ROLE":
			return in.setRole(h)
		case "DEFAULT":
			return in.setDefaultRole(h)
		}
		return in.setPassword(h)
	case "SHOW":
		return in.showAccount(h)
	}
	h.Object, h.Keyword, h.To = in.keyword(1), 1, 2
	switch h.Verb {
	case "RENAME":
		return in.renameUser(h)
	case "CREATE":
		h.To = in.Skip(2, "IF", "NOT", "EXISTS")
		h.IfNotExists = between(2, h.To)
	default:
		h.To = in.Skip(2, "IF", "EXISTS")
		h.IfExists = between(2, h.To)
	}
	if h.Verb == "DROP" {
		return in.dropUsers(h)
	}
	if h.Object == "ROLE" {
		return in.createRoles(h)
	}
	d := &DefineUsers{Header: h}
	d.Err = d.read()
	return d
}

func (in Input) account(i int) Account {
	const maxUser, maxHost = 32, 255
	end := len(in.Tokens)
	a := Account{Span: between(min(i, end), min(i+1, end)), Host: "%"}
	switch {
	case in.Is(i, "CURRENT_USER"), in.Is(i, "USER", "(", ")"):
		return Account{Span: between(i, in.Skip(i+1, "(", ")")), Current: true}
	case in.Kind(i) == lex.String:
		a.User = string(types.Transcode(in.Unquoted(i), in.Charsets.Client, types.Utf8mb4Default))
	case in.IsName(i):
		a.User = in.Identifier(i)
	default:
		return Account{Span: a.Span, Err: in.SyntaxError(i)}
	}
	if in.Kind(a.To) == lex.UserVariable {
		a.Host = strings.ToLower(in.Identifier(a.To))
		a.To++
	}
	switch {
	case utf8.RuneCountInString(a.User) > maxUser:
		a.Err = errTooLong(a.User, "user", maxUser)
	case len(a.Host) > maxHost:
		a.Err = errTooLong(a.Host, "host", maxHost)
	}
	return a
}

func errTooLong(name, kind string, limit int) error {
	return sqlerr.New(mysql.ER_WRONG_STRING_LENGTH,
		"String '%.70s' is too long for %s name (should be no longer than %d)", name, kind, limit)
}

// errAccountSyntax is a syntax error that does not quote the statement, which may hold a password.
func errAccountSyntax() error {
	return sqlerr.New(mysql.ER_PARSE_ERROR,
		"You have an error in your SQL syntax; check the manual for the right syntax of this statement about accounts")
}

// accounts reads a list of accounts from token i on, and returns the place after it.
func (in Input) accounts(i int) (accounts []Account, next int, err error) {
	for {
		account := in.account(i)
		accounts = append(accounts, account)
		if account.Err != nil || !in.Is(account.To, ",") {
			return accounts, account.To, account.Err
		}
		i = account.To + 1
	}
}

func (in Input) dropUsers(h Header) *DropUsers {
	accounts, end, err := in.accounts(h.To)
	return &DropUsers{Header: h, Accounts: accounts, Err: in.expectEnd(end, err)}
}

func (in Input) renameUser(h Header) *RenameUser {
	r := &RenameUser{Header: h, Old: in.account(h.To)}
	r.New = in.account(r.Old.To + 1)
	switch {
	case r.Old.Err != nil:
		r.Err = r.Old.Err
	case !in.Is(r.Old.To, "TO"):
		r.Err = in.SyntaxError(r.Old.To)
	case r.New.Err != nil:
		r.Err = r.New.Err
	case r.New.To < len(in.Tokens) || r.New.isAnonymous():
		r.Err = sqlerr.Unsupported("RENAME USER of several accounts, or to an anonymous one")
	}
	return r
}

func (g *Grant) read() error {
	in := g.Input
	on, proxy := in.Find(0, "ON"), in.Find(0, "PROXY")
	g.To = max(in.Find(0, "TO"), in.Find(0, "FROM")) + 1
	switch {
	case g.To == 0:
		return in.SyntaxError(len(in.Tokens))
	case proxy >= 0 && proxy < on:
		return sqlerr.Unsupported("proxy users")
	case on < 0 && !in.has("GRANT", "OPTION"):
		roles, end, err := in.roles(in.Skip(1, "IF", "EXISTS"))
		if err == nil && end != g.To-1 {
			err = in.SyntaxError(end)
		}
		if err != nil {
			return err
		}
		g.Roles = roles
	}
	g.OnCatalog = in.Find(on, schema.CatalogDatabase, ".") > 0 ||
		on > 0 && strings.EqualFold(in.Name(on+1), schema.CatalogDatabase) && in.Is(on+2, ".")
	accounts, end, err := in.accounts(g.To)
	g.Accounts, g.Options = accounts, in.From(end)
	switch {
	case err != nil:
		return err
	case in.Is(end, "IDENTIFIED"):
		return errAccountSyntax()
	case in.Find(end, "AS") >= 0:
		return sqlerr.Unsupported("GRANT ... AS")
	}
	return nil
}

func (in Input) showAccount(h Header) *ShowAccount {
	s := &ShowAccount{Header: h, Grants: in.Is(1, "GRANTS"), Account: Account{Span: between(2, 2), Current: true}}
	if !s.Grants || in.Is(2, "FOR") {
		s.Account = in.account(3)
	}
	s.To = s.Account.From
	switch end := s.Account.To; {
	case s.Account.Err != nil:
		s.Err = s.Account.Err
	case s.Grants && end > 2 && in.Is(end, "USING"):
		s.Using, end, s.Err = in.roles(end + 1)
		s.Err = in.expectEnd(end, s.Err)
	case end < len(in.Tokens):
		s.Err = in.SyntaxError(end)
	}
	return s
}
