package pool

import (
	"errors"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// A pool that fits its server takes what the server's max_connections leaves, less some headroom. Other proxies and
// direct clients count too, so it measures at each new connection, and gives back connections that lie idle.

const (
	// headroom is left free on the server for Shoal's own work and for an administrator.
	headroom = 10
	// lastFree is left free even by a pool that has less than its fair share.
	lastFree = 3
	// fairShares is how many pools can each claim a part of a crowded server. The others shrink to make room.
	fairShares = 4
	// growthStep bounds the connections that are made between two measurements.
	growthStep = 8
	// classRoom is the number of connections that each [Class] leaves to those before it.
	classRoom = 8

	// A pool closes the connections beyond keptIdle that have been idle for idleLife.
	keptIdle = 8
	idleLife = 3 * time.Second
	// serverFullPause is the wait before a caller tries again after the server has refused a connection.
	serverFullPause = 20 * time.Millisecond
)

// serverLoad is a server's max_connections, and how many connections it has.
type serverLoad struct{ limit, connected int }

// capacity returns how many connections a pool may have that has some of them now.
func (l serverLoad) capacity(own int) int {
	possible := own + l.limit - l.connected
	return max(possible-headroom, min(l.limit/fairShares, possible-lastFree), 1)
}

// share returns how much of a capacity a class and those after it may have together. A small pool keeps less room.
func share(capacity int, class Class) int {
	return capacity - int(class)*min(classRoom, capacity/classRoom*2)
}

// Capacity returns how many connections the pool may lend at once to a class and those after it.
func (p *Pool) Capacity(class Class) int { return share(int(p.capacity.Load()), class) }

func (p *Pool) setCapacity(capacity int) {
	p.capacity.Store(int64(capacity))
	for class := Transaction; class <= Waiter; class++ {
		p.shares[class].Resize(share(capacity, class))
	}
}

func (p *Pool) resize(capacity int) {
	capacity = min(capacity, p.config.Size)
	p.setCapacity(capacity)
	if p.config.Resized == nil {
		p.slots.Resize(capacity)
		return
	}
	p.slots.Resize(min(capacity, int(p.open.Load())+growthStep))
	p.config.Resized()
}

// fit resizes the pool by what a connection finds on the server.
func (p *Pool) fit(conn *Conn) error {
	if p.config.Resized == nil {
		return nil
	}
	conn.SetDeadline(time.Now().Add(p.config.DialTimeout))
	defer conn.SetDeadline(time.Time{})
	// The server may not have counted a connection that is still being made, which would then pass for free room.
	own := int(p.open.Load() - p.dialling.Load())
	var load serverLoad
	// The connection is new, so it has the server's default limits until its user sets it up.
	_, err := conn.Query("SET sql_big_selects = 1, sql_select_limit = 1")
	if err == nil {
		load.limit, err = lastNumber(conn, "SELECT @@max_connections")
	}
	if err == nil {
		load.connected, err = lastNumber(conn, "SHOW GLOBAL STATUS LIKE 'Threads_connected'")
	}
	if err != nil {
		return err
	}
	p.crowded.Store(load.connected > load.limit/fairShares)
	p.resize(load.capacity(own))
	return nil
}

// lastNumber returns the last field of a query's result, or 0 if that is empty.
func lastNumber(conn *Conn, sql string) (int, error) {
	rows, err := conn.Query(sql)
	if len(rows) == 0 {
		return 0, err
	}
	return strconv.Atoi(rows[0][len(rows[0])-1])
}

// Maintain closes surplus idle connections, and measures a crowded server again. A pool that fits its server needs it
// about once a second.
func (p *Pool) Maintain() {
	p.mu.Lock()
	for len(p.idle) > keptIdle && time.Since(p.idle[0].idleSince) > idleLife {
		p.close(p.remove(0))
	}
	p.mu.Unlock()
	if endpoint := p.config.Source.Endpoint(); p.crowded.Load() && endpoint.Err() == nil {
		err := p.withSpare(endpoint, time.Now().Add(p.config.DialTimeout), p.fit)
		if IsServerFull(err) {
			p.resize(int(p.open.Load()) + 1) // the next new connection measures, if the server takes it
		}
	}
}

// IsServerFull reports whether a login failed only for lack of a free connection.
func IsServerFull(err error) bool {
	refusal, ok := errors.AsType[*mysql.MyError](err)
	return ok && (refusal.Code == mysql.ER_CON_COUNT_ERROR || refusal.Code == mysql.ER_TOO_MANY_USER_CONNECTIONS ||
		refusal.Code == mysql.ER_USER_LIMIT_REACHED)
}

// stopGrowing makes callers wait for the pool's existing connections until the next measurement.
func (p *Pool) stopGrowing() {
	if p.config.Resized != nil {
		p.crowded.Store(true)
		p.resize(max(int(p.open.Load()), 1))
	}
}
