// Package accounts stores the accounts that may log in, and checks their hosts and passwords.
package accounts

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/types"
)

// Name is a user and the pattern of the hosts that it may come from, in lower case.
type Name struct{ User, Host string }

func (n Name) String() string { return "'" + n.User + "'@'" + n.Host + "'" }

// Shadow returns the name of the MySQL user that has the account's privileges on the privilege checker.
func (n Name) Shadow() string {
	sum := sha256.Sum256([]byte(n.User + "\x00" + n.Host))
	return fmt.Sprintf("shoal_%x", sum[:12])
}

// OnNode returns the full name of the account's shadow.
func (n Name) OnNode() Name { return Name{n.Shadow(), "%"} }

// Limits bound an account's connections to all proxies together. Zero means no limit.
type Limits struct {
	Connections, ConnectionsPerHour int
	// Resets grows whenever the hour's count is to start again.
	Resets int
}

// Account is someone who may log in, or a role.
type Account struct {
	Name
	// PasswordHash is for [VerifyPassword].
	PasswordHash []byte
	NativeSeal   NativeSeal
	// Forms may be nil.
	Forms          *Forms
	ShadowPassword string
	Locked         bool
	RequiresTLS    bool
	// Expired says that the password must be set again before the next login. A new role has it set.
	Expired bool
	Limits  Limits
}

// IsAdministrator reports whether this is the account that the cluster was created with. It has no
// shadow, and all the rights of the service account.
func (a *Account) IsAdministrator() bool { return a.ShadowPassword == "" }

// SetPassword replaces the password, in every form in which it is stored.
func (a *Account) SetPassword(password string) {
	a.PasswordHash, a.NativeSeal, a.Forms = HashPassword(password), SealPassword(password), nil
	if password != "" {
		a.Forms = FormsOf(password)
	}
}

// SetSHA2Hash replaces the password by one that is known only by a hash for which [IsSHA2Hash] is true.
func (a *Account) SetSHA2Hash(hash string) {
	a.PasswordHash, a.NativeSeal, a.Forms = []byte(hash), NativeSeal{}, nil
}

// saveSQL returns the statements that store the account.
func (a *Account) saveSQL(key secrets.Key) []string {
	var shadowPassword string
	if !a.IsAdministrator() {
		shadowPassword = key.Seal(catalog.ShadowPurpose, a.ShadowPassword)
	}
	statements := []string{fmt.Sprintf(
		"REPLACE INTO shoal.catalog_accounts VALUES (%s, %s, X'%X', X'%X', X'%X', %t, %t)",
		types.TextSQL(a.User), types.TextSQL(a.Host), a.PasswordHash, []byte(a.NativeSeal), shadowPassword, a.Locked,
		a.RequiresTLS)}
	if a.Expired || a.Limits != (Limits{}) {
		statements = append(statements, fmt.Sprintf(
			"REPLACE INTO shoal.catalog_account_options VALUES (%s, %s, %t, %d, %d, %d)", types.TextSQL(a.User),
			types.TextSQL(a.Host), a.Expired, a.Limits.Connections, a.Limits.ConnectionsPerHour, a.Limits.Resets))
	}
	if a.Forms != nil {
		statements = append(statements, a.Forms.saveSQL(key, a.PasswordHash))
	}
	return statements
}

func (n Name) where() string {
	return "user = " + types.TextSQL(n.User) + " AND host = " + types.TextSQL(n.Host)
}

// Set is the accounts at one time, most specific host first. Any change, also of privileges, makes a new set.
type Set struct {
	list   []*Account
	Roles  RoleGraph
	Grants Grants
}

// All returns the accounts, which must not be changed.
func (s *Set) All() []*Account { return s.list }

// Named returns the account of that name, or nil.
func (s *Set) Named(name Name) *Account {
	return s.first(func(a *Account) bool { return a.Name == name })
}

// NameOf returns the account whose shadow a user of the privilege checker is, or else that user's own name.
func (s *Set) NameOf(user Name) Name {
	if account := s.first(func(a *Account) bool { return a.OnNode() == user }); account != nil {
		return account.Name
	}
	return user
}

// Match returns the account that a user has when coming from an address, or nil.
func (s *Set) Match(user string, from netip.Addr) *Account {
	return s.first(func(a *Account) bool { return a.User == user && admits(a.Host, from.Unmap()) })
}

func (s *Set) first(test func(*Account) bool) *Account {
	if at := slices.IndexFunc(s.list, test); at >= 0 {
		return s.list[at]
	}
	return nil
}
