package txn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// The commit barrier keeps a reader of several nodes from seeing a transaction on some of them only.
//
// It is the table shoal.commit_gate on each node, with rows for every other node, which the table calls a peer. Inside
// its own branches, a transaction that wrote on several nodes picks a random number, a mark, for each pair of them. It
// XORs the mark into a row on both nodes of the pair.
//
// Invariant: in snapshots that hold whole transactions only, the marks that the nodes keep for each other XOR to zero.
//
// So a reader can open its snapshots optimistically and check the sum (snapshot.go). If the check fails, the reader
// holds the barrier: it takes shared locks on all the rows. A committer's row locks last until its branch ends, even
// if its proxy has died, so no transaction is partly committed while the barrier is held. Committers and readers
// both lock the nodes in ascending order, so they cannot deadlock across nodes.

const (
	// barrierSlots is the number of rows for each pair of nodes, and so of the commits that can pass between the
	// pair at once.
	barrierSlots = 32
	// repairSlot is the row in which a reader corrects a sum.
	repairSlot = barrierSlots
	// barrierTimeout bounds the wait for the barrier, which is long only while a commit is in doubt.
	barrierTimeout = 10 * time.Second
)

// peerMark is what a node XORs into the row that it keeps for a peer.
type peerMark struct {
	peer int
	mark uint64
}

// barrierEntries returns, for each node of a committing transaction, the statement that writes its marks.
func barrierEntries(slot uint32, nodes []int) []string {
	marks := make([][]peerMark, len(nodes))
	for i := range nodes {
		for j := i + 1; j < len(nodes); j++ {
			mark := rand.Uint64() | 1 // a mark of zero would change no row
			marks[i] = append(marks[i], peerMark{nodes[j], mark})
			marks[j] = append(marks[j], peerMark{nodes[i], mark})
		}
	}
	entries := make([]string, len(nodes))
	for i := range entries {
		entries[i] = markSQL(slot, marks[i]...)
	}
	return entries
}

// markSQL spells each mark twice, because the dialects share no way to name the inserted value.
func markSQL(slot uint32, marks ...peerMark) string {
	var rows, cases []byte
	for _, m := range marks {
		rows = fmt.Appendf(rows, ",(%d,%d,%d)", slot, m.peer, m.mark)
		cases = fmt.Appendf(cases, " WHEN %d THEN %d", m.peer, m.mark)
	}
	return fmt.Sprintf("INSERT INTO shoal.commit_gate VALUES %s ON DUPLICATE KEY UPDATE mark = mark ^ CASE peer%s END",
		rows[1:], cases)
}

// barrier holds the commit barrier for this proxy's readers.
type barrier struct {
	cluster *shards.Cluster

	mu sync.Mutex
	// pending has the locks that are still being taken, by their list of nodes. Further readers may share them.
	pending map[string]*barrierLock
}

// barrierLock is one locking of the barrier, shared by all readers that asked for it before it was complete.
type barrierLock struct {
	nodes []int
	conns *shards.Conns
	// locked is closed once lockErr is set, and unlocked once unlockErr is.
	locked, unlocked   chan struct{}
	lockErr, unlockErr error
	readers            sync.WaitGroup
}

var barrierSettings = serviceSettings.WithVariables(map[string]string{"transaction_isolation": "'REPEATABLE-READ'"})

// hold returns once no transaction is partly committed on the nodes, and keeps it so until release is called.
// Only a successful unlocking proves that the locks were held all along, so release waits for the other readers that
// share them. Its error means that they may have been lost earlier.
func (b *barrier) hold(ctx context.Context, nodes []int) (release func() error, err error) {
	key := fmt.Sprint(nodes)
	b.mu.Lock()
	l := b.pending[key]
	if l == nil {
		l = &barrierLock{nodes: nodes, conns: b.cluster.NewConns()}
		l.locked, l.unlocked = make(chan struct{}), make(chan struct{})
		b.pending[key] = l
		go b.run(key, l)
	}
	l.readers.Add(1)
	b.mu.Unlock()
	select {
	case <-l.locked:
		err = l.lockErr
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		l.readers.Done()
		return nil, err
	}
	return func() error {
		l.readers.Done()
		<-l.unlocked
		return l.unlockErr
	}, nil
}

// run takes the locks, and gives them up when the last reader is done.
func (b *barrier) run(key string, l *barrierLock) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), barrierTimeout, errInDoubt)
	defer cancel()
	l.conns.Use(barrierSettings)
	l.lockErr = l.lock(ctx)
	for isLockConflict(l.lockErr) {
		// Starting again lets the committers pass that have queued behind the locks taken so far.
		_ = l.unlock()
		l.lockErr = l.lock(ctx)
	}
	b.mu.Lock()
	delete(b.pending, key)
	b.mu.Unlock()
	close(l.locked)
	l.readers.Wait()
	l.unlockErr = l.unlock()
	close(l.unlocked)
}

var errInDoubt = sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT,
	"No consistent snapshot could be taken, because a commit on several nodes is in doubt")

// isLockConflict reports whether a node, rather than barrierTimeout, ended the wait for the rows.
func isLockConflict(err error) bool {
	return !errors.Is(err, errInDoubt) &&
		(sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) || sqlerr.Is(err, mysql.ER_LOCK_DEADLOCK))
}

type nodePair struct{ node, peer int }

func (l *barrierLock) lock(ctx context.Context) error {
	const lockRows = "SELECT peer, BIT_XOR(mark) FROM shoal.commit_gate GROUP BY peer LOCK IN SHARE MODE"
	sums := map[nodePair]uint64{}
	for _, node := range l.nodes {
		result, err := l.conns.Send(ctx, shards.On(node), "START TRANSACTION", lockRows).Wait()
		if err != nil {
			return err
		}
		for _, row := range result.Rows {
			var m peerMark
			if err := row.Scan(&m.peer, &m.mark); err != nil {
				return err
			}
			sums[nodePair{node, m.peer}] = m.mark
		}
	}
	return l.repair(ctx, sums)
}

// repair corrects sums that differ even under the locks, as after a node was restored from a backup. Otherwise every
// later optimistic check would fail.
func (l *barrierLock) repair(ctx context.Context, sums map[nodePair]uint64) error {
	for i, node := range l.nodes {
		for _, peer := range l.nodes[:i] {
			difference := sums[nodePair{node, peer}] ^ sums[nodePair{peer, node}]
			if difference == 0 {
				continue
			}
			_, err := l.conns.Fetch(ctx, shards.On(node), markSQL(repairSlot, peerMark{peer, difference}))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *barrierLock) unlock() (failure error) {
	ctx, cancel := context.WithTimeout(context.Background(), serviceTimeout)
	defer cancel()
	defer l.conns.Finish()
	var batches []*shards.Batch
	for _, node := range l.nodes {
		batches = append(batches, l.conns.Send(ctx, shards.On(node), "COMMIT"))
	}
	for _, batch := range batches {
		if _, err := batch.Wait(); err != nil {
			failure = err
		}
	}
	return failure
}
