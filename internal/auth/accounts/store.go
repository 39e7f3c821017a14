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
	rows, err := db.Query(ctx, "SELECT user, host, password_hash, native_seal, shadow_password, locked, requires_tls "+
		"FROM shoal.catalog_accounts")
	if err != nil {
		return err
	}
	list := make([]*Account, len(rows))
	for i, row := range rows {
		a := new(Account)
		seal := (*[]byte)(&a.NativeSeal)
		err := row.Scan(&a.User, &a.Host, &a.PasswordHash, seal, &a.ShadowPassword, &a.Locked, &a.RequiresTLS)
		if err != nil {
			return err
		}
		list[i] = a
	}
	s.current.Store(NewSet(list))
	return nil
}

// NewSet returns a set of the accounts, and reorders the list.
func NewSet(list []*Account) *Set {
	slices.SortFunc(list, func(a, b *Account) int {
		return cmp.Or(Specificity(b.Host)-Specificity(a.Host), strings.Compare(a.Host, b.Host))
	})
	return &Set{list}
}

// ErrNoRootPassword says that a new cluster would have been open to anyone.
var ErrNoRootPassword = errors.New("a new cluster needs a password for root: " +
	"set SHOAL_ROOT_PASSWORD, or pass --allow-empty-password to go without one")

// CreateAdministrator returns the edit that stores a new cluster's first account.
func CreateAdministrator(password string, allowEmpty bool) (catalog.Edit, error) {
	if password == "" && !allowEmpty {
		return "", ErrNoRootPassword
	}
	root := Account{Name: Name{"root", "%"}}
	root.SetPassword(password)
	return catalog.Edit(root.saveSQL()), nil
}

// Touch makes every proxy reload the accounts, and so forget what it has cached about their privileges.
func Touch(change *catalog.Change) { change.Announce(topic) }

// Save deletes some accounts and stores others, in one transaction.
func Save(ctx context.Context, change *catalog.Change, deleted []Name, stored []*Account) error {
	Touch(change)
	var statements []string
	for _, name := range deleted {
		statements = append(statements, "DELETE FROM shoal.catalog_accounts WHERE "+name.where())
	}
	for _, account := range stored {
		statements = append(statements, account.saveSQL())
	}
	return change.Store().Commit(ctx, statements...)
}

// NativeSeal reads an account's seal from the catalog, since each use replaces it. It returns nil if the password has
// changed meanwhile.
func (s *Store) NativeSeal(ctx context.Context, a *Account) (NativeSeal, error) {
	db := s.catalog.NewStore()
	defer db.Close()
	rows, err := db.Query(ctx, "SELECT native_seal FROM shoal.catalog_accounts WHERE "+a.whereSamePassword())
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0][0], nil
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
