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

// No node sees a deadlock whose waits are on several nodes, so the proxies join the nodes' lock waits into one graph.
//
// Invariant: the victim of a cycle is its youngest transaction. Every proxy picks the same one, and only the victim's
// own proxy interrupts it.

// detectionInterval is longer than the idle time after which InnoDB refreshes INNODB_TRX. All proxies poll at the same
// moments of the clock, so that together they leave that idle time too.
const detectionInterval = 250 * time.Millisecond

// ErrDeadlock is what the victim of a deadlock gets. Its transaction is rolled back.
var ErrDeadlock = sqlerr.New(mysql.ER_LOCK_DEADLOCK,
	"Deadlock found when trying to get lock; try restarting transaction")

// A party to a wait is the xid of a transaction of any proxy, or else names a connection. A connection sorts before all
// xids, so it counts as older and is never the victim.
type party string

// Wait is one party's wait for another's row lock.
type Wait struct{ Waiter, Holder party }

// WaitGraph is the waits on all nodes at about one time.
type WaitGraph struct {
	At    time.Time
	Waits []Wait
}

// PollWaits reads the lock waits of all nodes. It reuses a graph so recent that InnoDB would give the same.
func (c *Coordinator) PollWaits(ctx context.Context) WaitGraph {
	c.polling.Lock()
	defer c.polling.Unlock()
	if time.Since(c.waits.At) > detectionInterval/2 {
		waits := slices.Collect(maps.Keys(c.readWaits(ctx)))
		c.waits = WaitGraph{time.Now(), waits}
	}
	return c.waits
}

func (c *Coordinator) nextWaitGraph(ctx context.Context) WaitGraph {
	if others := c.peers.Load(); others != nil {
		if graph, ok := (*others).LeaderWaitGraph(ctx); ok {
			return graph
		}
	}
	return c.PollWaits(ctx)
}

// detectForever looks for cycles of lock waits whenever a statement of this proxy's takes a while.
// Each proxy sees the whole graph and stops only its own victims.
func (c *Coordinator) detectForever(ctx context.Context) {
	var steps map[xid]uint64
	var before WaitGraph
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(detectionInterval).Add(detectionInterval))):
		}
		var slow map[xid]*Tx
		steps, slow = c.slowStatements(steps)
		if len(slow) == 0 {
			before = WaitGraph{}
			continue
		}
		graph := c.nextWaitGraph(ctx)
		if graph.At.Equal(before.At) {
			continue
		}
		lasting, latest := lastingWaits(before, graph), lastingWaits(graph, graph)
		before = graph
		for id, t := range slow {
			attempt := t.attempt.Load()
			switch {
			case t.step.Load() != steps[id]:
			case attempt.isAtOnce() && isOnCycle(party(id), latest, func(party) bool { return true }),
				attempt != nil && isVictim(party(id), lasting):
				attempt.backOff(ErrDeadlock)
			case isVictim(party(id), lasting):
				c.deadlocks.Add(1)
				t.interrupt(ErrDeadlock)
			}
		}
	}
}

// lastingWaits maps each waiter to its holders, for the waits that are in both graphs. The nodes are not read at one
// instant, so a single graph can show a cycle that never existed.
func lastingWaits(before, after WaitGraph) map[party][]party {
	seen := map[Wait]bool{}
	for _, w := range before.Waits {
		seen[w] = true
	}
	lasting := map[party][]party{}
	for _, w := range after.Waits {
		if seen[w] {
			lasting[w.Waiter] = append(lasting[w.Waiter], w.Holder)
		}
	}
	return lasting
}

// slowStatements returns the step of each transaction, and the transactions that are still in the statement that they
// were in before. One that can back off counts at once, so that it does so before anyone else becomes the victim.
func (c *Coordinator) slowStatements(before map[xid]uint64) (steps map[xid]uint64, slow map[xid]*Tx) {
	c.mu.Lock()
	defer c.mu.Unlock()
	steps, slow = map[xid]uint64{}, map[xid]*Tx{}
	for id, t := range c.active {
		steps[id] = t.step.Load()
		if steps[id]%2 == 1 && (steps[id] == before[id] || t.attempt.Load().isAtOnce()) {
			slow[id] = t
		}
	}
	return steps, slow
}

// selectWaits lists pairs of connection ids, given the dialect's query for pairs of InnoDB transaction ids.
const selectWaits = `SELECT DISTINCT r.trx_mysql_thread_id, b.trx_mysql_thread_id FROM (%s) w
	JOIN information_schema.innodb_trx r ON r.trx_id = w.waiter
	JOIN information_schema.innodb_trx b ON b.trx_id = w.holder`

// readWaits returns who waits for whose row locks. A node that does not answer has none.
func (c *Coordinator) readWaits(ctx context.Context) map[Wait]bool {
	var mu sync.Mutex
	all := map[Wait]bool{}
	c.onEachNode(func(node int) error {
		rows, err := c.query(ctx, node, fmt.Sprintf(selectWaits, c.cluster.Dialect().Queries().LockWaits))
		if len(rows) == 0 {
			return err
		}
		transactions, err := c.transactionsByConnection(ctx, node)
		partyOf := func(connection uint64) party {
			if id, ok := transactions[connection]; ok {
				return party(id)
			}
			return party(fmt.Sprintf("#%d/%d", node, connection))
		}
		waits := map[Wait]bool{}
		for _, row := range rows {
			var waiter, holder uint64
			if err := row.Scan(&waiter, &holder); err != nil {
				return err
			}
			waits[Wait{partyOf(waiter), partyOf(holder)}] = true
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
	return isOnCycle(candidate, waitsFor, func(other party) bool { return other < candidate })
}

// isOnCycle reports whether a transaction waits for itself, through parties that all pass a test.
func isOnCycle(candidate party, waitsFor map[party][]party, passes func(party) bool) bool {
	seen := map[party]bool{}
	for pending := []party{candidate}; len(pending) > 0; pending = pending[1:] {
		for _, holder := range waitsFor[pending[0]] {
			if holder == candidate {
				return true
			}
			if passes(holder) && !seen[holder] {
				seen[holder] = true
				pending = append(pending, holder)
			}
		}
	}
	return false
}
