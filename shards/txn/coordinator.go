// Package txn runs a client's work on several nodes as one transaction.
//
// A [Tx] starts an XA branch on each node as the client reaches it. commit.go has the commit protocol, recovery.go ends
// what a failure has left prepared, snapshot.go gives readers a consistent view of several nodes, and deadlock.go finds
// cycles of lock waits across nodes. docs/transactions.md says what they guarantee.
package txn

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/window"
)

// DecisionsTable has the decision rows, in the database shoal.
const DecisionsTable = "commit_decisions"

// Tables are the statements that give a node what the protocols need.
var Tables = []string{
	`CREATE TABLE IF NOT EXISTS shoal.commit_decisions (
		id BINARY(32) NOT NULL PRIMARY KEY,
		decided_at BIGINT NOT NULL
	) ENGINE = InnoDB`,
}

// Coordinator is what the transactions of one proxy share. It is safe for concurrent use.
type Coordinator struct {
	cluster *shards.Cluster
	windows *window.Table
	// service has separate pools, because clients may wait for recovery while they hold connections.
	service *shards.Cluster
	// barriers serves [Coordinator.Barrier], for which clients may wait too.
	barriers *shards.Cluster
	// positions serves the positionReaders, which are kept by node.
	positions       *shards.Cluster
	positionReaders sync.Map
	// backOffUntil is a time in Unix nanoseconds, before which no view of several replicas is tried.
	backOffUntil atomic.Int64

	// wake starts a pass of recovery ahead of its time.
	wake chan struct{}

	inDoubt, deadlocks atomic.Uint64

	peers atomic.Pointer[Peers]
	// polling guards waits, the latest graph that this proxy has read.
	polling sync.Mutex
	waits   WaitGraph

	mu sync.Mutex
	// active holds the transactions that have XA branches.
	active map[xid]*Tx
	// contended has the time until which the writers of a table lock its nodes in order.
	contended map[schema.Name]time.Time
}

// NewCoordinator returns a coordinator for a cluster whose nodes have the [Tables].
func NewCoordinator(cluster *shards.Cluster, windows *window.Table) *Coordinator {
	return &Coordinator{
		cluster:   cluster,
		windows:   windows,
		service:   cluster.Reserve(2),
		barriers:  cluster.Reserve(1),
		positions: cluster.Reserve(1),
		wake:      make(chan struct{}, 1),
		active:    map[xid]*Tx{},
		contended: map[schema.Name]time.Time{},
	}
}

// Run finishes the transactions that any proxy left in doubt, and breaks this proxy's deadlocks, until
// ctx is done.
func (c *Coordinator) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.recoverForever(ctx) })
	running.Go(func() { c.detectForever(ctx) })
	running.Wait()
}

// Counts is what an operator wants to know of transactions.
type Counts struct {
	// InDoubt counts those that recovery has found prepared twice in a row. Deadlocks counts this proxy's victims so
	// far.
	InDoubt, Deadlocks uint64
}

// Counts returns the counts as they are now.
func (c *Coordinator) Counts() Counts { return Counts{c.inDoubt.Load(), c.deadlocks.Load()} }

// Recover asks for a pass of recovery now.
func (c *Coordinator) Recover() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// serviceSettings take no gap locks, which would hold up committers, and never wait long.
var serviceSettings = shards.ServiceSettings.WithVariables(map[string]string{
	"transaction_isolation": "'READ-COMMITTED'", "innodb_lock_wait_timeout": "1",
})

// query runs one statement of the coordinator's own on a node.
func (c *Coordinator) query(ctx context.Context, node int, sql string) ([]shards.Row, error) {
	return queryOn(ctx, c.service, node, sql)
}

func queryOn(ctx context.Context, cluster *shards.Cluster, node int, sql string) ([]shards.Row, error) {
	ctx, cancel := context.WithTimeout(ctx, serviceTimeout)
	defer cancel()
	conns := cluster.NewConns().FailFast()
	defer conns.Finish()
	conns.Use(serviceSettings)
	result, err := conns.Fetch(ctx, shards.On(node), sql)
	if err != nil {
		return nil, err
	}
	return result.Rows, nil
}

// onEachNode calls f for all nodes at once, and returns what each call did.
func (c *Coordinator) onEachNode(f func(node int) error) []error {
	failures := make([]error, c.cluster.Size())
	var running sync.WaitGroup
	for node := range failures {
		running.Go(func() { failures[node] = f(node) })
	}
	running.Wait()
	return failures
}

const serviceTimeout = 2 * time.Second
