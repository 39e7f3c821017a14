package mdl

import (
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// A snapshot from before a table was replaced by a copy lacks some of the copy's rows, so its transaction gets an error
// from that table. To make that rare, each owner remembers its late tables: those that a transaction first used when it
// already had a snapshot. A pause of such a table keeps the owner from beginning a transaction, and briefly waits for
// the one that it has open.

// lateUseWait is how long a pause waits for a transaction that has not used its tables, but is likely to.
const lateUseWait = 200 * time.Millisecond

var errOutdated = sqlerr.New(mysql.ER_TABLE_DEF_CHANGED, "Table definition has changed, please retry transaction")

// checkSnapshot fails if a table, which the owner has just locked, was replaced after its snapshot was taken.
func (o *Owner) checkSnapshot(name schema.Name, isFirstUse bool) error {
	hasSnapshot := o.HasSnapshot != nil && o.HasSnapshot()
	o.mu.Lock()
	defer o.mu.Unlock()
	if !hasSnapshot {
		o.outdated = nil
		return nil
	}
	if isFirstUse && !slices.Contains(o.late, name) {
		const maxLate = 256
		o.late = append(o.late[max(len(o.late)+1-maxLate, 0):], name)
	}
	if slices.ContainsFunc(o.outdated, func(t target) bool { return t.Scope.Contains(name) }) {
		return errOutdated
	}
	return nil
}

// outdate notes that some tables are replaced during the owner's transaction, if it has one.
func (o *Owner) outdate(targets []target) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.held) > 0 {
		o.outdated = append(o.outdated, targets...)
	}
}

// pausesLateTable reports whether the lock is a pause of one of an owner's late tables. The caller holds the owner's
// mutex.
func (l *exclusiveLock) pausesLateTable(o *Owner) bool {
	return slices.ContainsFunc(l.targets, func(t target) bool {
		return t.Pauses && slices.ContainsFunc(o.late, t.Scope.Contains)
	})
}

// expectsLateUse reports whether the lock still waits for an owner's transaction, in case that uses a late table.
func (l *exclusiveLock) expectsLateUse(o *Owner) bool {
	return len(o.held) > 0 && l.pausesLateTable(o) && time.Since(l.firstSeen) < lateUseWait
}
