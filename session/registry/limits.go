package registry

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// The global variables that limit clients. The catalog has those that have been set.
const (
	MaxConnections     = "max_connections"
	MaxUserConnections = "max_user_connections"
)

// Limit returns how many clients may be connected to this proxy at once.
func (r *Registry) Limit() int {
	if limit, err := strconv.Atoi(r.globals()[MaxConnections]); err == nil {
		return limit
	}
	return r.MaxClients
}

// LimitOf returns how many connections an account may have, or 0 if there is no limit. With nil it returns the limit
// of the accounts that have none of their own.
func (r *Registry) LimitOf(account *accounts.Account) int {
	if account != nil && account.Limits.Connections > 0 {
		return account.Limits.Connections
	}
	limit, _ := strconv.Atoi(r.globals()[MaxUserConnections]) // one that was never set is 0
	return limit
}

// An account's limits hold across proxies without a lock: a login first counts itself on its own proxy, and then adds
// up the counts of all. So of two logins that race for the last place, at least one sees the other.

// accountUse is what one proxy has counted of an account.
type accountUse struct {
	Connections int
	// Logins counts those since Since. It is void once the account's [accounts.Limits] have other Resets.
	Logins, Resets int
	Since          time.Time
}

func (u accountUse) loginsThisHour(resets int) int {
	if u.Resets != resets || time.Since(u.Since) > time.Hour {
		return 0
	}
	return u.Logins
}

// accountUses is safe for concurrent use.
type accountUses struct {
	mu     sync.Mutex
	byName map[accounts.Name]accountUse
}

func (u *accountUses) of(_ context.Context, name accounts.Name) accountUse {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.byName[name]
}

func (u *accountUses) add(account *accounts.Account, connections, logins int) accountUse {
	u.mu.Lock()
	defer u.mu.Unlock()
	use := u.byName[account.Name]
	if logins > 0 && use.loginsThisHour(account.Limits.Resets) == 0 {
		use.Logins, use.Resets, use.Since = 0, account.Limits.Resets, time.Now()
	}
	use.Connections, use.Logins = use.Connections+connections, use.Logins+logins
	u.byName[account.Name] = use
	if use.Connections == 0 && account.Limits.ConnectionsPerHour == 0 {
		delete(u.byName, account.Name)
	}
	return use
}

// Admit counts a login of an account if its limits allow that. The caller must call leave when the session ends.
func (r *Registry) Admit(ctx context.Context, account *accounts.Account) (leave func(), err error) {
	own := r.uses.add(account, 1, 1)
	connections, logins := own.Connections, own.Logins
	limit, hourly := r.LimitOf(account), account.Limits.ConnectionsPerHour
	if limit > 0 || hourly > 0 {
		// A proxy that does not answer counts as empty, so that its failure locks nobody out.
		for _, other := range r.useTopic.AskOthers(ctx, account.Name) {
			connections += other.Answer.Connections
			logins += other.Answer.loginsThisHour(account.Limits.Resets)
		}
	}
	const exceeded = "User '%s' has exceeded the '%s' resource (current value: %d)"
	switch isFull := limit > 0 && connections > limit; {
	case isFull && account.Limits.Connections > 0:
		err = sqlerr.New(mysql.ER_USER_LIMIT_REACHED, exceeded, account.User, MaxUserConnections, limit)
	case isFull && !account.IsAdministrator():
		err = sqlerr.New(mysql.ER_TOO_MANY_USER_CONNECTIONS,
			"User %s already has more than 'max_user_connections' active connections", account.User)
	case hourly > 0 && logins > hourly:
		err = sqlerr.New(mysql.ER_USER_LIMIT_REACHED, exceeded, account.User, "max_connections_per_hour", hourly)
	default:
		return func() { r.uses.add(account, -1, 0) }, nil
	}
	r.uses.add(account, -1, -1)
	return nil, err
}
