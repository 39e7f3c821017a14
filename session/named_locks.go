package session

import (
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Named locks are the home node's, so they hold across proxies.

func isLockFunction(text *lex.Text, i int) bool {
	return text.IsAny(i, "GET_LOCK", "RELEASE_LOCK", "RELEASE_ALL_LOCKS", "IS_FREE_LOCK", "IS_USED_LOCK") &&
		text.Is(i+1, "(") && !text.IsAny(i-1, beforeTableNames...)
}

// The query holds a metadata lock itself, so finding none at all means that the node does not list them.
const countNamedLocks = `SELECT COUNT(*) = 0 OR SUM(object_type = 'USER LEVEL LOCK') > 0
	FROM performance_schema.metadata_locks WHERE owner_thread_id = PS_CURRENT_THREAD_ID() LIMIT 1`

// reviewLocks finds out whether the client holds any named lock. In doubt it is taken to.
func (s *Session) reviewLocks(ctx context.Context) {
	result, err := s.conns.Fetch(context.WithoutCancel(ctx), shards.LockService, countNamedLocks)
	s.home.holdsLocks = err != nil || unsigned(result.Rows[0][0]) != 0
	if !s.home.holdsLocks {
		s.setLockHolder(0)
	} else {
		s.conns.MarkDirty(shards.LockService)
		s.setLockHolder(s.conns.ConnectionID(shards.LockService))
	}
	s.keepHome()
	s.checkHome()
}

func (s *Session) setLockHolder(id uint32) {
	s.process.mu.Lock()
	defer s.process.mu.Unlock()
	s.process.lockHolder = id
}

// withLockHolders makes IS_USED_LOCK() give a client's id rather than that of its connection to the node.
func (s *Session) withLockHolders(ctx context.Context, text *lex.Text) (*lex.Text, error) {
	if err := s.conns.Pin(ctx, shards.LockService); err != nil {
		return nil, err
	}
	var edit edits
	var cases string
	for i := 0; i < len(text.Tokens); i++ {
		if !text.Is(i, "IS_USED_LOCK") || !isLockFunction(text, i) || text.Close(i+1) < 0 {
			continue
		}
		if cases == "" {
			cases = fmt.Sprintf(" WHEN %d THEN %d", s.conns.ConnectionID(shards.LockService), s.login.ID)
			for _, other := range s.allProcesses(ctx) {
				if other.LockHolder != 0 {
					cases += fmt.Sprintf(" WHEN %d THEN %d", other.LockHolder, other.ID)
				}
			}
		}
		end := text.Close(i + 1)
		edit.replace(text, i, end, fmt.Sprintf("CAST(CASE %s%s ELSE %[1]s END AS UNSIGNED)",
			text.Append(nil, i, end+1), cases))
		i = end
	}
	return edit.apply(text)
}
