// Package auth decides what an account may do, and carries out the statements about accounts.
//
// Shoal's pools use one service account. Every other account has a shadow on the home node: a MySQL
// user with its privileges. A query or write is allowed if the shadow can prepare it. What cannot be
// prepared is checked against the shadow's privileges by the rules in needs.go, and what depends on
// privileges while it runs is run as the shadow.
package auth

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Directory hands out the rights of accounts. It is safe for concurrent use.
type Directory struct {
	catalog  *catalog.Catalog
	accounts *accounts.Store
	locks    *mdl.Manager
	cluster  *shards.Cluster

	mu      sync.Mutex
	current atomic.Pointer[edition]
}

// edition is the rights that were looked up under one version of the accounts.
type edition struct {
	accounts *accounts.Set
	rights   sync.Map // accounts.Name → *Rights
}

// NewDirectory returns a directory that asks the cluster's home node.
func NewDirectory(s *services.Services, cluster *shards.Cluster) *Directory {
	d := &Directory{catalog: s.Catalog, accounts: s.Accounts, locks: s.Locks, cluster: cluster}
	d.current.Store(&edition{})
	return d
}

// shadowConnections bounds the statements that run as one account at a time.
const shadowConnections = 8

// Rights returns what an account may do now. One that has been dropped may do nothing.
func (d *Directory) Rights(name accounts.Name) (*Rights, error) {
	if e := d.current.Load(); e.accounts == d.accounts.Current() {
		if rights, ok := e.rights.Load(name); ok {
			return rights.(*Rights), nil
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.current.Load()
	if latest := d.accounts.Current(); e.accounts != latest {
		// A MySQL connection keeps the privileges that it logged in with.
		for _, rights := range e.rights.Range {
			if shadow := rights.(*Rights).Shadow; shadow != nil {
				shadow.Retire()
			}
		}
		e = &edition{accounts: latest}
		d.current.Store(e)
	}
	if rights, ok := e.rights.Load(name); ok {
		return rights.(*Rights), nil
	}
	account := e.accounts.Named(name)
	if account == nil {
		return nil, sqlerr.New(mysql.ER_ACCESS_DENIED_ERROR, "Access denied for user %s: the account no longer exists",
			name)
	}
	rights := &Rights{Account: account, directory: d}
	if !account.IsAdministrator() {
		rights.Shadow = d.cluster.AsUser(account.Shadow(), account.ShadowPassword, shadowConnections)
	}
	e.rights.Store(name, rights)
	return rights, nil
}

var shadowMention = regexp.MustCompile(
	"(['`]?)(shoal_[0-9a-f]{24})['`]?(@['`]?([0-9A-Za-z%.:_-]*)['`]?| on host '%'|' on host '%')?")

// Unshadow returns a node's message or output with the names of accounts in place of their shadows'.
// Where MySQL names the host that a client came from, it becomes clientHost.
func (d *Directory) Unshadow(text, clientHost string, others ...accounts.Name) string {
	if !strings.Contains(text, "shoal_") {
		return text
	}
	names := slices.Clone(others)
	for _, account := range d.accounts.Current().All() {
		names = append(names, account.Name)
	}
	return shadowMention.ReplaceAllStringFunc(text, func(mention string) string {
		parts := shadowMention.FindStringSubmatch(mention)
		at := slices.IndexFunc(names, func(name accounts.Name) bool { return name.Shadow() == parts[2] })
		if at < 0 {
			return mention
		}
		name, mark := names[at], parts[1]
		quote := func(s string) string {
			if mark == "`" {
				s = strings.ReplaceAll(s, mark, mark+mark)
			}
			return mark + s + mark
		}
		switch {
		case parts[3] == "":
			return quote(name.User)
		case parts[3][0] != '@':
			return quote(name.User) + " on host " + quote(name.Host)
		case parts[4] != "%":
			name.Host = cmp.Or(clientHost, name.Host)
		}
		return quote(name.User) + "@" + quote(name.Host)
	})
}

// ask runs a statement on a node as the service account.
func (d *Directory) ask(ctx context.Context, node shards.Target, sql string) ([]shards.Row, error) {
	conns := d.cluster.NewConns()
	defer conns.Finish()
	result, err := conns.Fetch(ctx, node, sql)
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

func (d *Directory) askHome(ctx context.Context, sql string) ([]shards.Row, error) {
	return d.ask(ctx, shards.PrivilegeChecker, sql)
}
