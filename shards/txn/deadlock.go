package txn

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// detectionInterval leaves InnoDB the pause that it needs to refresh INNODB_TRX. All proxies look at
// the same moments of the clock for the same reason.
const detectionInterval = 250 * time.Millisecond

// ErrDeadlock is what the victim of a deadlock gets. Its transaction is rolled back.
var ErrDeadlock = sqlerr.New(mysql.ER_LOCK_DEADLOCK,
	"Deadlock found when trying to get lock; try restarting transaction")

// A party to a wait is a transaction of any proxy's, or else a connection, whose name sorts before
// all xids.
type party string

// Wait is one party's wait for another's row lock.
type Wait struct{ Waiter, Holder party }

// Reading is the waits on all nodes at about one time.
type Reading struct {
	At    time.Time
	Waits []Wait
}

// Colleagues are the other proxies. Without them each polls the nodes for itself.
type Colleagues interface {
	// LeadersReading returns what [Coordinator.Poll] gives on the proxy that polls for all, unless that
	// is this one or cannot be reached.
	LeadersReading(ctx context.Context) (Reading, bool)
	// Branches returns what [Coordinator.Branches] gives on each that answers soon.
	Branches(ctx context.Context) []Branches
}

// ShareWith makes the coordinator work together with other proxies.
func (c *Coordinator) ShareWith(others Colleagues) { c.colleagues.Store(&others) }

// Poll reads the waits, or returns a reading so fresh that InnoDB would have no other.
func (c *Coordinator) Poll(ctx context.Context) Reading {
	c.polling.Lock()
	defer c.polling.Unlock()
	if time.Since(c.reading.At) > detectionInterval/2 {
		waits := slices.Collect(maps.Keys(c.readWaits(ctx)))
		c.reading = Reading{time.Now(), waits}
	}
	return c.reading
}

func (c *Coordinator) nextReading(ctx context.Context) Reading {
	if others := c.colleagues.Load(); others != nil {
		if reading, ok := (*others).LeadersReading(ctx); ok {
			return reading
		}
	}
	return c.Poll(ctx)
}

// detectForever looks for cycles of lock waits whenever a statement of this proxy's takes a while.
// Each proxy sees the whole graph and stops only its own victims.
func (c *Coordinator) detectForever(ctx context.Context) {
	var steps map[xid]uint64
	var before Reading
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(detectionInterval).Add(detectionInterval))):
		}
		var slow map[xid]*Tx
		steps, slow = c.slowStatements(steps)
		if len(slow) == 0 {
			before = Reading{}
			continue
		}
		// The nodes are not read at one instant, so only waits that are seen twice count.
		reading := c.nextReading(ctx)
		if reading.At.Equal(before.At) {
			continue
		}
		seen, lasting := map[Wait]bool{}, map[party][]party{}
		for _, w := range before.Waits {
			seen[w] = true
		}
		for _, w := range reading.Waits {
			if seen[w] {
				lasting[w.Waiter] = append(lasting[w.Waiter], w.Holder)
			}
		}
		before = reading
		for id, t := range slow {
			if isVictim(party(id), lasting) && t.step.Load() == steps[id] {
				c.deadlocks.Add(1)
				t.interrupt(ErrDeadlock)
			}
		}
	}
}

// slowStatements returns where each transaction is, and those that are still in the same statement.
func (c *Coordinator) slowStatements(before map[xid]uint64) (steps map[xid]uint64, slow map[xid]*Tx) {
	c.mu.Lock()
	defer c.mu.Unlock()
	steps, slow = map[xid]uint64{}, map[xid]*Tx{}
	for id, t := range c.active {
		steps[id] = t.step.Load()
		if steps[id]%2 == 1 && steps[id] == before[id] {
			slow[id] = t
		}
	}
	return steps, slow
}

// MySQL's own thread ids are wrong for a row that was just inserted. On MariaDB, all transactions that
// have only shared locks have the id 0, so waits for them are left to the timeout.
const selectWaits = `SELECT DISTINCT r.trx_mysql_thread_id, b.trx_mysql_thread_id FROM (
		/*!80000 SELECT requesting_engine_transaction_id waiter, blocking_engine_transaction_id holder FROM performance_schema.data_lock_waits */
		/*M! SELECT requesting_trx_id waiter, blocking_trx_id holder FROM information_schema.innodb_lock_waits WHERE requesting_trx_id AND blocking_trx_id */
	) w JOIN information_schema.innodb_trx r ON r.trx_id = w.waiter JOIN information_schema.innodb_trx b ON b.trx_id = w.holder`

// readWaits returns who waits for whose row locks. A node that does not answer has none.
func (c *Coordinator) readWaits(ctx context.Context) map[Wait]bool {
	var mu sync.Mutex
	all := map[Wait]bool{}
	c.onEachNode(func(node int) error {
		rows, err := c.ask(ctx, node, selectWaits)
		if len(rows) == 0 {
			return err
		}
		owners, err := c.owners(ctx, node)
		partyOf := func(connection []byte) party {
			if id, ok := owners[number(connection)]; ok {
				return party(id)
			}
			return party(fmt.Sprintf("#%d/%s", node, connection))
		}
		waits := map[Wait]bool{}
		for _, row := range rows {
			waits[Wait{partyOf(row[0]), partyOf(row[1])}] = true
		}
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(all, waits)
		return err
	})
	return all
}

// isVictim reports whether a transaction is the youngest on some cycle.
func isVictim(candidate party, waitsFor map[party][]party) bool {
	seen := map[party]bool{}
	for pending := []party{candidate}; len(pending) > 0; pending = pending[1:] {
		for _, holder := range waitsFor[pending[0]] {
			if holder == candidate {
				return true
			} else if holder < candidate && !seen[holder] {
				seen[holder], pending = true, append(pending, holder)
			}
		}
	}
	return false
}
