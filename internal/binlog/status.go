package binlog

import (
	"context"

	"github.com/shoal-sql/shoal/internal/services"
)

// Status is where the cluster's log ends.
type Status struct {
	// File and Position name the same place as Executed.
	File     string
	Position uint32
	// Executed and Purged are GTID sets.
	Executed, Purged string
}

// ReadStatus returns a place in the log that cuts no commit. The caller must keep the list of nodes from changing.
func ReadStatus(ctx context.Context, s *services.Services) (Status, error) {
	conns := s.Nodes.NewConns()
	defer conns.Finish()
	var nodes []nodeState
	err := s.Transactions.BetweenCommits(ctx, conns, func() (err error) {
		nodes, err = pollNodes(ctx, conns, s.Nodes.Nodes())
		return err
	})
	if err != nil {
		return Status{}, err
	}
	h, err := readHistory(ctx, s.Catalog)
	executed, purged := h.sets(nodes)
	return Status{fileName{before: executed}.String(), namedPosition, executed.String(), purged.String()}, err
}
