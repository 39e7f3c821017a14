package window

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// A failure can leave a commit visible on some nodes and prepared on others. Its window then stalls: it keeps all work
// off the nodes that are behind, and no longer off the others.
//
// Invariant: a node that has a prepared branch of a commit that anybody may have seen is covered by a window in every
// table. The window ends only when a listing of the node's prepared branches lacks that branch.
//
// A commit whose outcome is unknown, because its deciding node has failed, stalls on that node alone. Nobody has seen
// it, since whatever could have waits for [Table.Commits]. So the other nodes go on serving while the decider is down.

var (
	errInDoubt = sqlerr.New(mysql.ER_LOCK_WAIT_TIMEOUT,
		"Lock wait timeout exceeded: a commit on several nodes is in doubt, and waits for recovery")
	errJoining = sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE,
		"This proxy is still joining the cluster: it waits for the other proxies, or for the node's prepared commits")
	errSilentPeer = sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE,
		"Another proxy does not answer, and cannot be shut out while the home node is unreachable")
)

// Stall narrows an open commit window to some nodes, until the transaction has no branch left on the prepared ones.
func (w *Window) Stall(nodes, prepared []int) {
	t := w.table
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(w)
	spec := Spec{Kind: Commit, Nodes: nodes, XID: w.XID, Prepared: prepared}
	t.add(&Window{Announcement: Announcement{Spec: spec, ID: t.tick(), Open: true, Stalled: true}, table: t})
	t.signalPeers()
	t.advance()
}

// nobody owns the stalled windows that a table has made for a proxy that is gone. They are not announced.
var nobody = new(peer)

func (t *Table) adopt(spec Spec) {
	t.add(&Window{Announcement: Announcement{Spec: spec, Stalled: true}, table: t, owner: nobody})
}

// adoptCommits takes over the commit windows of a proxy that is being expelled. How far they had come is unknown, so
// they cover all nodes with prepared branches.
func (t *Table) adoptCommits(p *peer) {
	for _, w := range t.windowsOf(p) {
		if w.Kind != Commit {
			continue
		}
		nodes := w.Prepared
		if w.Stalled {
			nodes = slices.Concat(nodes, w.Nodes)
		}
		t.remove(w)
		t.adopt(Spec{Kind: Commit, Nodes: nodes, XID: w.XID, Prepared: w.Prepared})
	}
}

// Listing is a look at the nodes' prepared branches.
type Listing struct {
	table *Table
	begun Time
	// quiet has the unlisted nodes on which no proxy can open a window any more without this table's knowledge.
	quiet []int
}

// BeginListing must be called before the nodes are asked.
func (t *Table) BeginListing() Listing {
	t.mu.Lock()
	defer t.mu.Unlock()
	quiet := slices.DeleteFunc(slices.Clone(t.unlisted), func(node int) bool {
		for _, p := range t.peers {
			if p.seen == 0 && !slices.Contains(p.fenced, node) {
				return true
			}
		}
		return false
	})
	return Listing{t, t.tick(), quiet}
}

// Report takes in the transactions that a node has listed as prepared.
func (l Listing) Report(node int, xids []string) {
	t := l.table
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range slices.Clone(t.windows) {
		runsHere := w.owner == nil && !w.Stalled
		if w.addedAt < l.begun && !runsHere && slices.Contains(w.Prepared, node) && !slices.Contains(xids, w.XID) {
			t.branchEnded(w, node)
		}
	}
	if slices.Contains(l.quiet, node) && slices.Contains(t.unlisted, node) {
		for _, xid := range xids {
			announced := func(w *Window) bool { return w.XID == xid && w.owner != nobody && !w.Recovery }
			if !slices.ContainsFunc(t.windows, announced) {
				t.adopt(Spec{Kind: Commit, Nodes: []int{node}, XID: xid, Prepared: []int{node}})
			}
		}
		t.unlisted = without(t.unlisted, node)
		t.obstaclesChanged()
	}
	t.advance()
}

func (t *Table) branchEnded(w *Window, node int) {
	t.noteCommit(node)
	w.Prepared = without(w.Prepared, node)
	switch {
	case len(w.Prepared) == 0:
		t.remove(w)
		t.signalPeers()
	case w.Stalled:
		// The commit may now be visible on that node, so all that are behind must be covered.
		w.Nodes = slices.Concat(without(w.Nodes, node), w.Prepared)
		t.obstaclesChanged()
	}
}

func without(nodes []int, node int) []int {
	return slices.DeleteFunc(slices.Clone(nodes), func(n int) bool { return n == node })
}

// Covers reports whether the windows of a transaction keep reads off all of some nodes.
func (t *Table) Covers(xid string, nodes []int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, node := range nodes {
		covers := func(w *Window) bool { return w.XID == xid && !w.Recovery && w.covers(node) }
		if !slices.ContainsFunc(t.windows, covers) {
			return false
		}
	}
	return true
}

// NeedsListing reports whether work may be waiting for a listing.
func (t *Table) NeedsListing() bool { return t.obstructed.Load() }

func (t *Table) obstaclesChanged() {
	t.obstructed.Store(len(t.unlisted) > 0 || slices.ContainsFunc(t.windows, func(w *Window) bool { return w.Stalled }))
	close(t.cleared)
	t.cleared = make(chan struct{})
}

// nodeObstacle returns what keeps all work off a node, or nil.
func (t *Table) nodeObstacle(node int) error {
	stalls := func(w *Window) bool { return w.Stalled && w.covers(node) }
	switch {
	case !t.obstructed.Load():
	case slices.Contains(t.unlisted, node):
		return errJoining
	case slices.ContainsFunc(t.windows, stalls):
		return errInDoubt
	}
	return nil
}

// windowObstacle returns what would keep a window waiting for long, or nil.
func (t *Table) windowObstacle(spec Spec) error {
	for _, p := range t.peers {
		if p.seen < p.silentUntil && !p.isFencedOn(spec.Nodes) {
			return errSilentPeer
		}
	}
	for _, node := range spec.Nodes {
		if err := t.nodeObstacle(node); err != nil && !spec.Recovery {
			return err
		}
	}
	return nil
}

// awaitClear waits until obstacle, which it calls under the lock, returns nil.
func (t *Table) awaitClear(ctx context.Context, obstacle func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, WaitLimit, errWaitLimit)
	defer cancel()
	for {
		t.mu.Lock()
		cleared, err := t.cleared, obstacle()
		t.mu.Unlock()
		if err == nil {
			return nil
		}
		select {
		case <-cleared:
		case <-ctx.Done():
			if cause := context.Cause(ctx); !errors.Is(cause, errWaitLimit) {
				return cause
			}
			return err
		}
	}
}

// AwaitNode waits until a node has no stalled commit.
func (t *Table) AwaitNode(ctx context.Context, node int) error {
	if !t.obstructed.Load() {
		return nil
	}
	return t.awaitClear(ctx, func() error { return t.nodeObstacle(node) })
}
