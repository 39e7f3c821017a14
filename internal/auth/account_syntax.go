package auth

import (
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// IsAboutAccounts reports whether a statement is one for [Rights.Manage] or [Rights.Show].
func IsAboutAccounts(s syntax.Input) bool {
	return s.IsAny(0, "GRANT", "REVOKE") || s.IsAny(0, "CREATE", "ALTER", "DROP", "RENAME") && s.Is(1, "USER") ||
		s.Is(0, "SET", "PASSWORD") || s.Is(0, "SHOW", "GRANTS") || s.Is(0, "SHOW", "CREATE", "USER")
}

func shadowOf(name accounts.Name) string { return "'" + name.Shadow() + "'@'%'" }

// accountAt reads the account at token i, and returns the place after it. CURRENT_USER is that of self.
func accountAt(s syntax.Input, i int, self *Rights) (name accounts.Name, next int, err error) {
	const maxUser, maxHost = 32, 255
	switch {
	case s.Is(i, "CURRENT_USER"), s.Is(i, "USER", "(", ")"):
		if self != nil {
			name = self.Name
		}
		return name, s.Skip(i+1, "(", ")"), nil
	case s.Kind(i) == lex.String:
		name.User = string(types.Transcode(s.Unquoted(i), s.Charsets.Client, types.Utf8mb4Default))
	case s.IsName(i):
		name.User = s.Identifier(i)
	default:
		return name, i + 1, s.SyntaxError(i)
	}
	name.Host, next = "%", i+1
	if s.Kind(next) == lex.UserVariable {
		name.Host, next = strings.ToLower(s.Identifier(next)), next+1
	}
	if utf8.RuneCountInString(name.User) > maxUser {
		err = sqlerr.New(mysql.ER_WRONG_STRING_LENGTH,
			"String '%.70s' is too long for user name (should be no longer than %d)", name.User, maxUser)
	} else if len(name.Host) > maxHost {
		err = sqlerr.New(mysql.ER_WRONG_STRING_LENGTH,
			"String '%.70s' is too long for host name (should be no longer than %d)", name.Host, maxHost)
	}
	return name, next, err
}

// userClause is one account of a CREATE or ALTER USER, with the password that it is to have, if any.
type userClause struct {
	name     accounts.Name
	password *string
}

// userOptions apply to all accounts of a statement. Nil leaves a setting as it is.
type userOptions struct{ locked, requiresTLS *bool }

func (o userOptions) applyTo(account *accounts.Account) {
	if o.locked != nil {
		account.Locked = *o.locked
	}
	if o.requiresTLS != nil {
		account.RequiresTLS = *o.requiresTLS
	}
}

// parseUsers reads the rest of a CREATE or ALTER USER from token i.
func parseUsers(s syntax.Input, i int, self *Rights) (users []userClause, options userOptions, err error) {
	for more := true; more; i, more = s.Skip(i, ","), s.Is(i, ",") {
		var user userClause
		user.name, i, err = accountAt(s, i, self)
		if err != nil {
			return nil, options, err
		} else if user.name.User == "" {
			return nil, options, sqlerr.Unsupported("anonymous accounts")
		}
		if s.Is(i, "IDENTIFIED") {
			user.password, i, err = parseIdentified(s, i+1)
			if err != nil {
				return nil, options, err
			}
		}
		users = append(users, user)
	}
	for i < len(s.Tokens) {
		switch {
		case s.Is(i, "ACCOUNT") && s.IsAny(i+1, "LOCK", "UNLOCK"):
			options.locked, i = new(s.Is(i+1, "LOCK")), i+2
		case s.Is(i, "REQUIRE") && s.IsAny(i+1, "SSL", "NONE"):
			options.requiresTLS, i = new(s.Is(i+1, "SSL")), i+2
		case s.Is(i, "PASSWORD", "EXPIRE") && s.IsAny(i+2, "NEVER", "DEFAULT"):
			i += 3
		case s.IsAny(i, "REQUIRE", "WITH", "PASSWORD", "DEFAULT", "COMMENT", "ATTRIBUTE", "FAILED_LOGIN_ATTEMPTS",
			"PASSWORD_LOCK_TIME", "REPLACE", "RETAIN", "DISCARD", "AND"):
			return nil, options, sqlerr.Unsupported("this %s option of an account", strings.ToUpper(s.Name(i)))
		default:
			return nil, options, syntaxError()
		}
	}
	return users, options, nil
}

// parseIdentified takes either plugin to mean the same, since every account can log in with both.
func parseIdentified(s syntax.Input, i int) (password *string, next int, err error) {
	if s.Is(i, "WITH") {
		plugin := s.Name(i + 1)
		if s.Kind(i+1) == lex.String {
			plugin = string(s.Unquoted(i + 1))
		}
		plugin = strings.ToLower(plugin)
		if plugin != mysql.AUTH_CACHING_SHA2_PASSWORD && plugin != mysql.AUTH_NATIVE_PASSWORD {
			return nil, i, sqlerr.Unsupported("the authentication plugin %.64s", plugin)
		} else if i += 2; !s.IsAny(i, "BY", "AS") {
			return new(""), i, nil
		}
	}
	switch {
	case s.Is(i, "AS"), s.Is(i, "BY", "RANDOM"):
		return nil, i, sqlerr.Unsupported("a password that is given as a hash or made at random")
	case s.Is(i, "BY") && s.Kind(i+1) == lex.String:
		return new(string(s.Unquoted(i + 1))), i + 2, nil
	}
	return nil, i, syntaxError()
}

// syntaxError does not quote the statement, which may hold a password.
func syntaxError() error {
	return sqlerr.New(mysql.ER_PARSE_ERROR,
		"You have an error in your SQL syntax; check the manual for the right syntax of this statement about accounts")
}
