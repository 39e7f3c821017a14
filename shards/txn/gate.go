package txn

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// The gate is a table on each node. A commit on several nodes changes, on each of them, one row for
// each of the others, and so holds those rows until its branch there has ended, whoever ends it. While
// someone has locked all rows on some nodes, no commit can be half done between them.
//
// Each pair of nodes XORs the same random number into its two rows. So in snapshots that hold whole
// transactions only, the marks that the nodes keep for each other XOR to zero.
const (
	// slots is the number of commits that can be passing between two nodes at once. The slot after
	// the last is for repairs.
	slots = 32
	// gateTimeout bounds the wait for the gate, which is long only while a commit is in doubt.
	gateTimeout = 10 * time.Second
)

// change is what a node XORs into the row that it keeps for a peer.
type change struct {
	peer int
	mark uint64
}

// gateEntries returns the statement with which each of the nodes enters the gate.
func gateEntries(slot uint32, nodes []int) []string {
	changes := make([][]change, len(nodes))
	for i, node := range nodes {
		for j := i + 1; j < len(nodes); j++ {
			mark := rand.Uint64() | 1 // the row must really change
			changes[i], changes[j] = append(changes[i], change{nodes[j], mark}), append(changes[j], change{node, mark})
		}
	}
	entries := make([]string, len(nodes))
	for i := range entries {
		entries[i] = markSQL(slot, changes[i]...)
	}
	return entries
}

// markSQL spells each mark twice, because MySQL and MariaDB share no way to name the new value.
func markSQL(slot uint32, changes ...change) string {
	var rows, cases []byte
	for _, c := range changes {
		rows, cases = fmt.Appendf(rows, ",(%d,%d,%d)", slot, c.peer, c.mark), fmt.Appendf(cases, " WHEN %d THEN %d",
			c.peer, c.mark)
	}
	return fmt.Sprintf("INSERT INTO shoal.commit_gate VALUES %s ON DUPLICATE KEY UPDATE mark = mark ^ CASE peer%s END",
		rows[1:], cases)
}

// gate closes the nodes' gates for this proxy's readers.
type gate struct {
	cluster *shards.Cluster

	mu sync.Mutex
	// waiting holds the passes that others can still join, by their nodes.
	waiting map[string]*pass
}

// pass is one closing of the gate, which serves every reader who asked before it was complete.
type pass struct {
	nodes []int
	conns *shards.Conns
	// closed and opened tell that closeErr and openErr are set.
	closed, opened    chan struct{}
	closeErr, openErr error
	readers           sync.WaitGroup
}

var gateSettings = serviceSettings.WithVariables(map[string]string{"transaction_isolation": "'REPEATABLE-READ'"})

// close returns once no commit is half done between the nodes, and keeps it so until leave is called.
// An error from leave means that the gate may have opened early.
func (g *gate) close(ctx context.Context, nodes []int) (leave func() error, err error) {
	key := fmt.Sprint(nodes)
	g.mu.Lock()
	p := g.waiting[key]
	if p == nil {
		p = &pass{nodes: nodes, conns: g.cluster.NewConns(), closed: make(chan struct{}), opened: make(chan struct{})}
		g.waiting[key] = p
		go g.run(key, p)
	}
	p.readers.Add(1)
	g.mu.Unlock()
	select {
	case <-p.closed:
		err = p.closeErr
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		p.readers.Done()
		return nil, err
	}
	return func() error {
		p.readers.Done()
		<-p.opened
		return p.openErr
	}, nil
}

func (g *gate) run(key string, p *pass) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), gateTimeout, errInDoubt)
	defer cancel()
	p.conns.Use(gateSettings)
	for p.closeErr = p.lock(ctx); waitedInVain(p.closeErr); p.closeErr = p.lock(ctx) {
		_ = p.unlock() // committers must not queue behind a reader who is itself stuck
	}
	g.mu.Lock()
	delete(g.waiting, key)
	g.mu.Unlock()
	close(p.closed)
	p.readers.Wait()
	p.openErr = p.unlock()
	close(p.opened)
}

var errInDoubt = sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT,
	"No consistent snapshot could be taken, because a commit on several nodes is in doubt")

func waitedInVain(err error) bool {
	return err != errInDoubt && (sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) || sqlerr.Is(err, mysql.ER_LOCK_DEADLOCK)) //nolint:errorlint // The cause comes back bare.
}

// lock takes the nodes in the order in which committers do. Marks that disagree even now, as after a
// node was restored from a backup, are set right, or no snapshot would ever pass the quick check again.
func (p *pass) lock(ctx context.Context) error {
	type pair struct{ node, peer int }
	marks := map[pair]uint64{}
	for _, node := range p.nodes {
		result, err := p.conns.Send(ctx, node, "START TRANSACTION",
			"SELECT peer, BIT_XOR(mark) FROM shoal.commit_gate GROUP BY peer LOCK IN SHARE MODE").Wait()
		if err != nil {
			return err
		}
		for _, row := range result.Rows {
			marks[pair{node, int(number(row[0]))}] = number(row[1])
		}
	}
	for i, node := range p.nodes {
		for _, peer := range p.nodes[:i] {
			if difference := marks[pair{node, peer}] ^ marks[pair{peer, node}]; difference != 0 {
				if _, err := p.conns.Fetch(ctx, node, markSQL(slots, change{peer, difference})); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *pass) unlock() (failure error) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	defer p.conns.Finish()
	var batches []*shards.Batch
	for _, node := range p.nodes {
		batches = append(batches, p.conns.Send(ctx, node, "COMMIT"))
	}
	for _, batch := range batches {
		if _, err := batch.Wait(); err != nil {
			failure = err
		}
	}
	return failure
}
