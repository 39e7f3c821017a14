package binlog

import (
	"slices"
	"time"

	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/shards/txn"
)

// The merger takes each node's transactions in the order of its log. Two rules can block the next one:
//
//   - A decider waits until the prepares of all its other branches have been taken.
//   - The commit of a prepared branch waits until its decider has been taken.
//
// Both follow the order in which things happened, so the nodes cannot block each other for ever. Of the transactions
// that are not blocked, the one with the earliest commit goes first. So the nodes' clocks decide only among
// transactions that share no row, key or parent.
//
// A log that is silent may be idle or late, so the nodes are polled for their GTID sets. A transaction goes out once
// one poll has shown it, and all logs have been read as far as the next poll has shown. By then, all that committed
// before it has arrived. And a transaction that a dying primary has logged but not committed never goes out.

// lane is the merger's view of one log.
type lane struct {
	// next returns the log's next transaction, or nil if none has arrived.
	next func() (*transaction, error)
	head *transaction
	// read has the transactions that have arrived, and those that the log will not give.
	read gtid.Set
	// latest is what the last poll has shown, and confirmed what the one before it has.
	latest, confirmed gtid.Set
	// isDrained says that the transactions after latest are not the cluster's.
	isDrained bool
	// prepared has the branches that have been taken and not ended yet, by xid.
	prepared map[string]*transaction
}

// fill gives the lane a head if one has arrived. It reports whether that is settled, as far as the last poll goes.
func (l *lane) fill() (settled bool, err error) {
	for l.head == nil {
		if l.isDrained && l.read.Contains(l.latest) {
			return true, nil
		}
		if l.head, err = l.next(); l.head == nil {
			return l.read.Contains(l.latest), err
		}
		l.read.Add(l.head.ID)
	}
	return true, nil
}

// merger puts the transactions of several logs in one order. It does no I/O.
type merger struct {
	lanes []*lane
	// sent has the transactions that the reader has. They are read again only to learn of those that it lacks.
	sent gtid.Set
	// since, unless it is zero, is the time before which transactions count as sent.
	since time.Time
	// decided counts, for each decider that has been taken, the commits that have yet to follow.
	decided map[string]int
	// emit sends the rows or the statement of some branches, which may be none, under the GTID of a transaction.
	emit func(t *transaction, branches []*transaction) error
}

// progress says what a merger needs in order to go on.
type progress uint8

const (
	advanced progress = iota
	// needsArrival and isIdle both wait for a log, but with isIdle nothing is known to be missing.
	needsArrival
	isIdle
	needsPoll
	// isStuck says that a blocked transaction's counterpart must precede where its log was opened.
	isStuck
)

// step takes one transaction, if any may go out.
func (m *merger) step() (progress, error) {
	var first *lane
	state := isIdle
	for _, l := range m.lanes {
		switch settled, err := l.fill(); {
		case err != nil || !settled:
			return needsArrival, err
		case l.head == nil:
			continue
		case !l.confirmed.Has(l.head.ID):
			state = needsPoll
		case state == isIdle:
			state = isStuck
		}
		if !m.isBlocked(l) && (first == nil || l.head.Committed.Before(first.head.Committed)) {
			first = l
		}
	}
	if first == nil || !first.confirmed.Has(first.head.ID) {
		return state, nil
	}
	return advanced, m.take(first)
}

func (m *merger) isSent(t *transaction) bool { return m.sent.Has(t.ID) || t.Committed.Before(m.since) }

func (m *merger) isBlocked(l *lane) bool {
	switch t := l.head; {
	case m.isSent(t):
		return false
	case t.role == decider:
		return len(m.preparedBranches(t.xid)) < t.prepared
	case t.role == commit && txn.IsLoggedXID(t.xid):
		return m.decided[t.xid] == 0
	case t.role == commit:
		return l.prepared[t.xid] == nil
	}
	return false
}

func (m *merger) preparedBranches(xid string) (branches []*transaction) {
	for _, l := range m.lanes {
		if branch := l.prepared[xid]; branch != nil {
			branches = append(branches, branch)
		}
	}
	return branches
}

func (m *merger) take(l *lane) error {
	t := l.head
	l.head = nil
	if t.role == prepare {
		l.prepared[t.xid] = t
		return nil
	}
	defer t.rows.Close()
	switch t.role {
	case decider:
		m.decided[t.xid] = t.prepared
		return m.send(t, append(m.preparedBranches(t.xid), t)...)
	case commit, rollback:
		return m.endBranch(l, t)
	}
	return m.send(t, t)
}

// endBranch sends the two GTIDs of a prepared branch. One that was not Shoal's has no decider, and goes out here.
func (m *merger) endBranch(l *lane, end *transaction) error {
	if m.decided[end.xid]--; m.decided[end.xid] <= 0 {
		delete(m.decided, end.xid)
	}
	branch := l.prepared[end.xid]
	if branch == nil {
		return m.send(end)
	}
	delete(l.prepared, end.xid)
	defer branch.rows.Close()
	if err := m.send(branch); err != nil {
		return err
	}
	if end.role == commit && !txn.IsLoggedXID(end.xid) {
		return m.send(end, branch)
	}
	return m.send(end)
}

func (m *merger) send(t *transaction, branches ...*transaction) error {
	if !m.isSent(t) {
		if at := slices.IndexFunc(branches, func(b *transaction) bool { return b.fault != "" }); at >= 0 {
			return errUnreadable("The transaction %s %s", branches[at].ID, branches[at].fault)
		}
		if err := m.emit(t, branches); err != nil {
			return err
		}
	}
	m.sent.Add(t.ID)
	return nil
}

// resolve is for a merger that is stuck though it has read all that the nodes have kept. The reader has all that they
// have purged, so it has the decider of a blocked commit. A decider without its branches cannot be sent.
func (m *merger) resolve() error {
	var blocked *transaction
	for _, l := range m.lanes {
		if l.head == nil {
			continue
		}
		blocked = l.head
		if blocked.role == commit && txn.IsLoggedXID(blocked.xid) && !m.hasHead(decider, blocked.xid) {
			return m.take(l)
		}
	}
	return errUnreadable("A node has purged the binary log with a part of the transaction %s", blocked.ID)
}

func (m *merger) hasHead(role role, xid string) bool {
	return slices.ContainsFunc(m.lanes, func(l *lane) bool {
		return l.head != nil && l.head.role == role && l.head.xid == xid
	})
}

// hasPassed reports whether all transactions of a set have been taken.
func (m *merger) hasPassed(set gtid.Set) bool {
	return !slices.ContainsFunc(m.lanes, func(l *lane) bool {
		if l.head != nil && set.Has(l.head.ID) {
			return true
		}
		return !l.read.Contains(l.latest.Within(set))
	})
}

func (m *merger) close() {
	for _, l := range m.lanes {
		if l.head != nil {
			l.head.rows.Close()
		}
		for _, branch := range l.prepared {
			branch.rows.Close()
		}
	}
}
