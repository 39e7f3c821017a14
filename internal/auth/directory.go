// Package auth decides what an account may do, and carries out the statements about accounts.
//
// Shoal's pools use one service account. Every other account has a shadow: a MySQL user with the account's privileges,
// on the node that serves as the privilege checker. A query or write is allowed if the shadow can prepare it. Schema
// statements cannot be prepared, so schema_rules.go lists the privileges that each needs, and the node says whether
// the shadow has them. A statement that checks privileges while it runs is run as the shadow.
package auth

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Directory hands out the rights of accounts. It is safe for concurrent use.
type Directory struct {
	catalog  interface{ Snapshot() *schema.Snapshot }
	accounts accountStore
	locks    *mdl.Manager
	cluster  *shards.Cluster

	// mu serializes the filling and replacing of current. Readers do not take it.
	mu      sync.Mutex
	current atomic.Pointer[rightsCache]
}

// accountStore is the part of [accounts.Store] that a directory reads.
type accountStore interface {
	Current() *accounts.Set
	Latest(context.Context, *accounts.Account) (accounts.NativeSeal, *accounts.Forms, error)
}

// rightsCache holds the rights that were looked up under one version of the accounts.
type rightsCache struct {
	accounts *accounts.Set
	rights   sync.Map // identity → *Rights
}

// identity is an account with the roles that a session has chosen, or else with those that it has at login.
type identity struct {
	name   accounts.Name
	roles  accounts.RoleSet
	chosen bool
}

// NewDirectory returns a directory that keeps its shadows on the cluster's privilege checker.
func NewDirectory(s *services.Services, cluster *shards.Cluster) *Directory {
	d := &Directory{catalog: s.Catalog, accounts: s.Accounts, locks: s.Locks, cluster: cluster}
	d.current.Store(&rightsCache{})
	return d
}

// shadowConnections bounds the statements that run as one account at a time.
const shadowConnections = 8

// Rights returns what an account may do now with its default roles, as when it is a program's definer. One that has
// been dropped may do nothing.
func (d *Directory) Rights(name accounts.Name) (*Rights, error) {
	return d.rightsOf(identity{name: name})
}

// RightsWith is like [Directory.Rights] for a session's active roles. Those that have been revoked do not count.
func (d *Directory) RightsWith(name accounts.Name, roles accounts.RoleSet) (*Rights, error) {
	return d.rightsOf(identity{name, roles, true})
}

func (d *Directory) rightsOf(who identity) (*Rights, error) {
	if cache := d.current.Load(); cache.accounts == d.accounts.Current() {
		if rights, ok := cache.rights.Load(who); ok {
			return rights.(*Rights), nil
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	cache := d.current.Load()
	if latest := d.accounts.Current(); cache.accounts != latest {
		// A MySQL connection keeps the privileges that it logged in with, so the old connections must go.
		for _, rights := range cache.rights.Range {
			if shadow := rights.(*Rights).Shadow; shadow != nil {
				shadow.Retire()
			}
		}
		cache = &rightsCache{accounts: latest}
		d.current.Store(cache)
	}
	if rights, ok := cache.rights.Load(who); ok {
		return rights.(*Rights), nil
	}
	account := cache.accounts.Named(who.name)
	if account == nil {
		return nil, sqlerr.New(mysql.ER_ACCESS_DENIED_ERROR,
			"Access denied for user %s: the account no longer exists", who.name)
	}
	rights := &Rights{Account: account, identity: who, set: cache.accounts, directory: d}
	setRole := rights.activateRoles()
	if !account.IsAdministrator() {
		rights.Shadow = d.cluster.AsUser(account.Shadow(), account.ShadowPassword, setRole, shadowConnections)
	}
	cache.rights.Store(who, rights)
	return rights, nil
}

// query runs a statement as the service account.
func (d *Directory) query(ctx context.Context, target shards.Target, sql string) ([]shards.Row, error) {
	conns := d.cluster.NewConns()
	defer conns.Finish()
	result, err := conns.Fetch(ctx, target, sql)
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

// otherNodes returns every node but the privilege checker.
func (d *Directory) otherNodes() []shards.Target {
	var nodes []shards.Target
	for node := range d.cluster.Size() {
		if node != shards.PrivilegeChecker.Node() {
			nodes = append(nodes, shards.On(node))
		}
	}
	return nodes
}
