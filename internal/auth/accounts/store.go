package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/secrets"
)

const topic catalog.Topic = "accounts"

// Store is one proxy's copy of the catalog's accounts. It is safe for concurrent use.
type Store struct {
	catalog *catalog.Catalog
	current atomic.Pointer[Set]
}

// NewStore returns a store that the catalog keeps up to date. It must come before the catalog is first loaded.
func NewStore(c *catalog.Catalog) *Store {
	s := &Store{catalog: c}
	c.Subscribe(topic, s.load)
	return s
}

// Current returns the latest accounts that this proxy has loaded.
func (s *Store) Current() *Set { return s.current.Load() }

func (s *Store) load(ctx context.Context, db catalog.Store) error {
	rows, err := db.Query(ctx, "SELECT user, host, password_hash, native_seal, shadow_password, locked, requires_tls, "+
		"forms, IFNULL(expired, 0), IFNULL(max_connections, 0), IFNULL(max_connections_per_hour, 0), IFNULL(resets, 0)"+
		withForms+" LEFT JOIN shoal.catalog_account_options USING (user, host)")
	if err != nil {
		return err
	}
	list := make([]*Account, len(rows))
	for i, row := range rows {
		a := new(Account)
		seal := (*[]byte)(&a.NativeSeal)
		err := row.Scan(&a.User, &a.Host, &a.PasswordHash, seal, &a.ShadowPassword, &a.Locked, &a.RequiresTLS,
			nil, &a.Expired, &a.Limits.Connections, &a.Limits.ConnectionsPerHour, &a.Limits.Resets)
		if err != nil {
			return err
		}
		a.Forms = openForms(s.catalog.Key(), a.PasswordHash, row.Text(7))
		a.ShadowPassword, err = s.catalog.Key().Open(catalog.ShadowPurpose, a.ShadowPassword)
		if err != nil {
			return catalog.Damaged("the password of the shadow of %s does not open: %v", a.Name, err)
		}
		list[i] = a
	}
	set := NewSet(list)
	set.Roles, err = loadRoles(ctx, db)
	if err == nil {
		set.Grants, err = loadGrants(ctx, db)
	}
	if err != nil {
		return err
	}
	s.current.Store(set)
	return nil
}

// NewSet returns a set of the accounts, and reorders the list.
func NewSet(list []*Account) *Set {
	slices.SortFunc(list, func(a, b *Account) int {
		return cmp.Or(specificity(b.Host)-specificity(a.Host), strings.Compare(a.Host, b.Host))
	})
	return &Set{list: list}
}

// ErrNoRootPassword says that a new cluster would have been open to anyone.
var ErrNoRootPassword = errors.New("a new cluster needs a password for root: " +
	"set SHOAL_ROOT_PASSWORD, or pass --allow-empty-password to go without one")

// CreateAdministrator returns the statements that store a new cluster's first account.
func CreateAdministrator(key secrets.Key, password string, allowEmpty bool) ([]string, error) {
	if password == "" && !allowEmpty {
		return nil, ErrNoRootPassword
	}
	root := Account{Name: Name{"root", "%"}}
	root.SetPassword(password)
	return root.saveSQL(key), nil
}

// Touch makes every proxy reload the accounts, and so forget what it has cached about their privileges.
func Touch(change *catalog.Change) { change.Announce(topic) }

// Save deletes some accounts and stores others, in one transaction.
func Save(ctx context.Context, change *catalog.Change, deleted []Name, stored []*Account) error {
	Touch(change)
	var statements []string
	for _, name := range deleted {
		statements = append(statements, "DELETE FROM shoal.catalog_accounts WHERE "+name.where(),
			"DELETE FROM shoal.catalog_account_options WHERE "+name.where())
	}
	for _, account := range stored {
		statements = append(statements, "DELETE FROM shoal.catalog_account_options WHERE "+account.where())
		statements = append(statements, account.saveSQL(change.Key())...)
	}
	return change.Store().CommitSecrets(ctx, append(statements, deleteUnusedForms))
}

// ResetCounts makes every account's count of the hour's connections start again.
func ResetCounts(ctx context.Context, change *catalog.Change) error {
	Touch(change)
	return change.Store().Exec(ctx, "UPDATE shoal.catalog_account_options SET resets = resets + 1")
}

// Reseal replaces an account's seal, so that an answer which was overheard cannot be used again.
func (s *Store) Reseal(ctx context.Context, a *Account, key NativeKey) error {
	db := s.catalog.NewStore()
	defer db.Close()
	return db.Exec(ctx, fmt.Sprintf("UPDATE shoal.catalog_accounts SET native_seal = X'%X' WHERE %s",
		[]byte(key.Seal()), a.whereSamePassword()))
}

func (a *Account) whereSamePassword() string {
	return fmt.Sprintf("%s AND password_hash = X'%X'", a.where(), a.PasswordHash)
}
