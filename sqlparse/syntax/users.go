package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// DefineUsers is CREATE USER or ALTER USER.
type DefineUsers struct {
	Header
	Users   []User
	Options UserOptions
	Err     error
}

// User is an account with the password that it is to have.
type User struct {
	lex.Span
	Account Account
	// Password is nil if the statement gives none. Hash is set instead if it gives a hash.
	Password, Hash *string
	// Native says that the hash is one of mysql_native_password rather than of caching_sha2_password.
	Native bool
}

// UserOptions apply to all accounts of a statement. Nil leaves a setting as it is.
type UserOptions struct {
	Locked, RequiresTLS, Expired          *bool
	MaxConnections, MaxConnectionsPerHour *uint32
	DefaultRoles                          *RoleChoice
}

// SetPassword is SET PASSWORD.
type SetPassword struct {
	Header
	User User
	Err  error
}

func (d *DefineUsers) read() error {
	in := d.Input
	for i := d.To; ; {
		user, err := in.user(i)
		if err != nil {
			return err
		}
		d.Users = append(d.Users, user)
		if !in.Is(user.To, ",") {
			return in.readUserOptions(&d.Options, user.To)
		}
		i = user.To + 1
	}
}

func (in Input) user(i int) (user User, err error) {
	account := in.account(i)
	user = User{Span: account.Span, Account: account}
	switch {
	case account.Err != nil:
		err = account.Err
	case account.isAnonymous():
		err = sqlerr.Unsupported("anonymous accounts")
	case in.Is(user.To, "IDENTIFIED"):
		err = in.readPassword(&user)
	}
	return user, err
}

// readPassword reads the IDENTIFIED clause after a user, and extends the user over it. With a password both plugins
// mean the same, since every account can log in with either.
func (in Input) readPassword(user *User) error {
	i, plugin := user.To+1, ""
	if in.Is(i, "WITH") {
		plugin = in.Name(i + 1)
		if in.Kind(i+1) == lex.String {
			plugin = string(in.Unquoted(i + 1))
		}
		plugin = strings.ToLower(plugin)
		if plugin != mysql.AUTH_CACHING_SHA2_PASSWORD && plugin != mysql.AUTH_NATIVE_PASSWORD {
			return sqlerr.Unsupported("the authentication plugin %.64s", plugin)
		}
		i += 2
		if !in.IsAny(i, "BY", "AS") {
			user.Password, user.To = new(""), i
			return nil
		}
	}
	user.To = i + 2
	switch {
	case in.Is(i, "BY", "RANDOM"):
		return sqlerr.Unsupported("a password that is made at random")
	case in.Is(i, "BY") && in.Kind(i+1) == lex.String:
		user.Password = new(string(in.Unquoted(i + 1)))
	case in.Is(i, "AS") && plugin != "" && (in.Kind(i+1) == lex.String || in.Kind(i+1) == lex.Hex):
		hash, err := in.Value(i+1, lex.Charsets{Client: types.Binary, Connection: types.Binary})
		if err != nil {
			return errAccountSyntax()
		}
		if len(hash.Bytes) == 0 {
			user.Password = new("")
		} else {
			user.Hash, user.Native = new(string(hash.Bytes)), plugin == mysql.AUTH_NATIVE_PASSWORD
		}
	default:
		return errAccountSyntax()
	}
	return nil
}

var unsupportedUserOptions = []string{
	"REQUIRE", "PASSWORD", "COMMENT", "ATTRIBUTE", "FAILED_LOGIN_ATTEMPTS", "PASSWORD_LOCK_TIME",
	"REPLACE", "RETAIN", "DISCARD", "AND",
}

func (in Input) readUserOptions(options *UserOptions, i int) (err error) {
	for i < len(in.Tokens) && err == nil {
		switch {
		case in.Is(i, "DEFAULT", "ROLE"):
			options.DefaultRoles = new(RoleChoice)
			*options.DefaultRoles, i, err = in.roleChoice(i+2, "NONE", "ALL")
		case in.Is(i, "WITH") && in.IsAny(i+1, resourceLimits...):
			i, err = in.readLimits(options, i+1)
		case in.Is(i, "ACCOUNT") && in.IsAny(i+1, "LOCK", "UNLOCK"):
			options.Locked = new(in.Is(i+1, "LOCK"))
			i += 2
		case in.Is(i, "REQUIRE") && in.IsAny(i+1, "SSL", "NONE"):
			options.RequiresTLS = new(in.Is(i+1, "SSL"))
			i += 2
		case in.Is(i, "PASSWORD", "EXPIRE") && in.IsAny(i+2, "NEVER", "DEFAULT"):
			i += 3
		case in.Is(i, "PASSWORD", "EXPIRE") && !in.Is(i+2, "INTERVAL"):
			options.Expired = new(true)
			i += 2
		case in.Is(i, "PASSWORD", "HISTORY", "DEFAULT"):
			i += 3
		case in.Is(i, "PASSWORD", "REUSE", "INTERVAL", "DEFAULT"), in.Is(i, "PASSWORD", "REQUIRE",
			"CURRENT", "DEFAULT"):
			i += 4
		case in.IsAny(i, unsupportedUserOptions...):
			return sqlerr.Unsupported("this %s option of an account", in.keyword(i))
		default:
			return errAccountSyntax()
		}
	}
	return err
}

var resourceLimits = []string{
	"MAX_USER_CONNECTIONS", "MAX_CONNECTIONS_PER_HOUR", "MAX_QUERIES_PER_HOUR", "MAX_UPDATES_PER_HOUR",
}

// readLimits reads the resource limits from token i on, and returns the place after them.
func (in Input) readLimits(options *UserOptions, i int) (next int, err error) {
	for ; in.IsAny(i, resourceLimits...); i += 2 {
		given, err := strconv.ParseUint(string(in.Raw(i+1)), 10, 64)
		switch limit := uint32(min(given, math.MaxUint32)); {
		case err != nil:
			return i, errAccountSyntax()
		case in.Is(i, "MAX_USER_CONNECTIONS"):
			options.MaxConnections = &limit
		case in.Is(i, "MAX_CONNECTIONS_PER_HOUR"):
			options.MaxConnectionsPerHour = &limit
		case limit > 0:
			return i, sqlerr.Unsupported("the limit %s", in.keyword(i))
		}
	}
	return i, nil
}

func (in Input) setPassword(h Header) *SetPassword {
	account := Account{Span: between(2, 2), Current: true}
	if in.Is(2, "FOR") {
		account = in.account(3)
	}
	h.To = account.From
	s := &SetPassword{Header: h, User: User{Span: in.From(account.From), Account: account}}
	switch i := account.To; {
	case account.Err != nil:
		s.Err = account.Err
	case in.Is(i, "TO"), in.IsAny(i+2, "REPLACE", "RETAIN"):
		s.Err = sqlerr.Unsupported("this form of SET PASSWORD")
	case !in.Is(i, "="), in.Kind(i+1) != lex.String, i+2 != len(in.Tokens):
		s.Err = errAccountSyntax()
	default:
		s.User.Password = new(string(in.Unquoted(i + 1)))
	}
	return s
}
