package pinned

import (
	"context"
	"maps"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
)

// Temporary returns the temporary tables by their folded names. The caller must not change the map.
func (s *State) Temporary() map[schema.Name]*schema.Table { return s.temporary }

// Overlay returns a snapshot as this client sees it. To the planner, a temporary table is a single table that only this
// client's snapshots have.
func (s *State) Overlay(snapshot *schema.Snapshot) *schema.Snapshot {
	if len(s.temporary) == 0 {
		return snapshot
	}
	if s.base != snapshot {
		s.base, s.overlay = snapshot, new(*snapshot)
		s.overlay.Tables = make(map[schema.Name]*schema.Table, len(snapshot.Tables)+len(s.temporary))
		maps.Copy(s.overlay.Tables, snapshot.Tables)
		maps.Copy(s.overlay.Tables, s.temporary)
	}
	return s.overlay
}

// RefreshTemporary asks the node which of some folded names are temporary tables now. If it cannot tell, the client is
// disconnected, since it could confuse a temporary table with the table that it hides.
func (s *State) RefreshTemporary(ctx context.Context, settings *vars.Settings, names []schema.Name) {
	s.conns.Use(settings.Engine)
	s.base = nil
	if s.temporary == nil {
		s.temporary = map[schema.Name]*schema.Table{}
	}
	for _, name := range names {
		table, err := catalog.Temporary(context.WithoutCancel(ctx), s.conns, name)
		switch {
		case err != nil:
			s.client.Kill()
		case table == nil:
			delete(s.temporary, name)
		default:
			s.temporary[name] = table
			s.conns.MarkDirty(shards.SingleTables)
		}
	}
	s.keepIfNeeded()
}
