// Package pinned tracks the state that ties a client to one node connection: its temporary tables and its named locks.
//
// Both live on the client's connection to the home node, which does not return to the pool while there are any. A
// stored program can change them too, so the node is asked about them after each statement that might have.
package pinned

import (
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/shards"
)

// State is what one client has on its connection. Only the client's goroutine calls its methods.
type State struct {
	conns  *shards.Conns
	client *registry.Client

	temporary    map[schema.Name]*schema.Table
	holdsLocks   bool
	hasLogFormat bool
	kept         bool
	// overlay is base with the temporary tables added.
	base, overlay *schema.Snapshot
}

// New returns the state of a client that has nothing pinned.
func New(conns *shards.Conns, client *registry.Client) State {
	return State{conns: conns, client: client}
}

// IsPinned reports whether the client has a temporary table, a named lock or the format of a BINLOG statement.
func (s *State) IsPinned() bool { return s.kept }

// keepIfNeeded keeps the connection for as long as the client has something on it.
func (s *State) keepIfNeeded() {
	if needed := len(s.temporary) > 0 || s.holdsLocks || s.hasLogFormat; needed != s.kept {
		s.kept = needed
		s.conns.Keep(shards.SingleTables, needed)
	}
}

// KeepLogFormat is called once the connection has been given a binary log's format, which it then needs from time to
// time.
func (s *State) KeepLogFormat() {
	s.hasLogFormat = true
	s.conns.MarkDirty(shards.SingleTables)
	s.keepIfNeeded()
}

// Release lets go of the connection, which is reset before another client gets it.
func (s *State) Release() {
	s.temporary, s.holdsLocks, s.base, s.overlay = nil, false, nil, nil
	s.hasLogFormat = false
	s.client.SetLockConnection(0)
	s.keepIfNeeded()
}

// DisconnectIfLost disconnects a client whose temporary tables and locks were lost with their connection, as one MySQL
// would have.
func (s *State) DisconnectIfLost() {
	if s.kept && s.conns.Lost(shards.SingleTables) {
		s.client.Kill()
	}
}
