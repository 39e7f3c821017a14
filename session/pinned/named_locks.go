package pinned

import (
	"context"

	"github.com/shoal-sql/shoal/shards"
)

// This query holds a metadata lock itself, so finding none at all means that the node does not list them.
const selectHoldsLocks = `SELECT COUNT(*) = 0 OR SUM(object_type = 'USER LEVEL LOCK') > 0
	FROM performance_schema.metadata_locks WHERE owner_thread_id = PS_CURRENT_THREAD_ID() LIMIT 1`

// RefreshLocks asks the node whether the client holds any named lock. If it cannot tell, the client is taken to.
func (s *State) RefreshLocks(ctx context.Context) {
	if s.conns.FetchRow(context.WithoutCancel(ctx), shards.LockService, selectHoldsLocks, &s.holdsLocks) != nil {
		s.holdsLocks = true
	}
	var connection uint32
	if s.holdsLocks {
		s.conns.MarkDirty(shards.LockService)
		connection = s.conns.ConnectionID(shards.LockService)
	}
	s.client.SetLockConnection(connection)
	s.keepIfNeeded()
	s.DisconnectIfLost()
}
