package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

const accountsTopic = "accounts"

func init() {
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_accounts (
		user VARBINARY(128) NOT NULL,
		host VARBINARY(255) NOT NULL,
		password_hash BLOB NOT NULL,
		native_seal BLOB NOT NULL,
		shadow_password VARBINARY(64) NOT NULL,
		locked BOOL NOT NULL,
		requires_tls BOOL NOT NULL,
		PRIMARY KEY (user, host)
	) ENGINE = InnoDB`, `CREATE OR REPLACE VIEW shoal.accounts AS
		SELECT CONVERT(user USING utf8mb4) AS user, CONVERT(host USING utf8mb4) AS host, locked, requires_tls,
			IF(shadow_password = '', NULL, CONCAT('shoal_', LEFT(SHA2(CONCAT(user, X'00', host), 256), 24))) AS shadow
		FROM shoal.catalog_accounts`)
	topics[accountsTopic] = func(ctx context.Context, c *Catalog, db store) error {
		rows, err := db.query(ctx, "SELECT user, host, password_hash, native_seal, shadow_password, locked, "+
			"requires_tls FROM shoal.catalog_accounts")
		if err != nil {
			return err
		}
		accounts := &Accounts{}
		for _, r := range rows {
			accounts.list = append(accounts.list, &Account{
				AccountName{r.text(0), r.text(1)}, r[2], r[3], r.text(4), r.int(5) != 0, r.int(6) != 0,
			})
		}
		slices.SortFunc(accounts.list, func(a, b *Account) int {
			return cmp.Or(Specificity(b.Host)-Specificity(a.Host), strings.Compare(a.Host, b.Host))
		})
		c.accounts.Store(accounts)
		return nil
	}
}

// AccountName is a user and the pattern of the hosts that it may come from, in lower case.
type AccountName struct{ User, Host string }

func (n AccountName) String() string { return "'" + n.User + "'@'" + n.Host + "'" }

// Shadow returns the name of the MySQL user that has the account's privileges on the home node.
func (n AccountName) Shadow() string {
	sum := sha256.Sum256([]byte(n.User + "\x00" + n.Host))
	return fmt.Sprintf("shoal_%x", sum[:12])
}

// Account is someone who may log in.
type Account struct {
	AccountName
	// PasswordHash is for [VerifyPassword].
	PasswordHash   []byte
	NativeSeal     NativeSeal
	ShadowPassword string
	Locked         bool
	RequiresTLS    bool
}

// IsAdministrator reports whether this is the account that the cluster was created with. It has no
// shadow, and all the rights of the service account.
func (a *Account) IsAdministrator() bool { return a.ShadowPassword == "" }

// SetPassword replaces both forms in which the password is stored.
func (a *Account) SetPassword(password string) {
	a.PasswordHash, a.NativeSeal = HashPassword(password), SealPassword(password)
}

func (a *Account) saveSQL() string {
	return fmt.Sprintf("REPLACE INTO shoal.catalog_accounts VALUES (%s, %s, X'%X', X'%X', X'%X', %t, %t)",
		literal(a.User), literal(a.Host), a.PasswordHash, []byte(a.NativeSeal), a.ShadowPassword, a.Locked,
		a.RequiresTLS)
}

// createAdministrator returns the statement that stores a new cluster's first account.
func createAdministrator(password string) string {
	root := Account{AccountName: AccountName{"root", "%"}}
	root.SetPassword(password)
	return root.saveSQL()
}

func (n AccountName) where() string {
	return "user = " + literal(n.User) + " AND host = " + literal(n.Host)
}

// Accounts is the accounts at one time. Any change, also of privileges, makes a new one.
type Accounts struct{ list []*Account }

// Accounts returns the latest accounts that this proxy has.
func (c *Catalog) Accounts() *Accounts { return c.accounts.Load() }

// All returns the accounts, which must not be changed.
func (as *Accounts) All() []*Account { return as.list }

// Named returns the account of that name, or nil.
func (as *Accounts) Named(name AccountName) *Account {
	return as.first(func(a *Account) bool { return a.AccountName == name })
}

// Match returns the account that a user has when coming from an address, or nil.
func (as *Accounts) Match(user string, from netip.Addr) *Account {
	return as.first(func(a *Account) bool { return a.User == user && admits(a.Host, from.Unmap()) })
}

func (as *Accounts) first(test func(*Account) bool) *Account {
	if at := slices.IndexFunc(as.list, test); at >= 0 {
		return as.list[at]
	}
	return nil
}

// TouchAccounts makes every proxy forget what it knows of accounts and their privileges.
func (c *Change) TouchAccounts() { c.announce(accountsTopic) }

// SaveAccounts deletes some accounts and stores others, in one step.
func (c *Change) SaveAccounts(ctx context.Context, deleted []AccountName, stored []*Account) error {
	c.TouchAccounts()
	var statements []string
	for _, name := range deleted {
		statements = append(statements, "DELETE FROM shoal.catalog_accounts WHERE "+name.where())
	}
	for _, account := range stored {
		statements = append(statements, account.saveSQL())
	}
	return c.db.commit(ctx, statements...)
}

// NativeSeal returns an account's seal as it is stored now, since each use replaces it.
func (c *Catalog) NativeSeal(ctx context.Context, a *Account) (NativeSeal, error) {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	rows, err := db.query(ctx,
		fmt.Sprintf("SELECT native_seal FROM shoal.catalog_accounts WHERE %s AND password_hash = X'%X'", a.where(),
			a.PasswordHash))
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0][0], nil
}

// Reseal replaces an account's seal, so that an answer which was overheard cannot be used again.
func (c *Catalog) Reseal(ctx context.Context, a *Account, key NativeKey) error {
	db := newStore(c.cluster)
	defer db.conns.Finish()
	return db.exec(ctx,
		fmt.Sprintf("UPDATE shoal.catalog_accounts SET native_seal = X'%X' WHERE %s AND password_hash = X'%X'",
			[]byte(key.Seal()), a.where(), a.PasswordHash))
}
