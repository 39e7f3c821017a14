package query

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards/txn"
)

// suitsReplicas reports whether a query only reads users' rows from a snapshot.
func suitsReplicas(c *stmt.Context, p *planner.Plan) bool {
	isServersOwn := func(name schema.Name) bool {
		table := p.Snapshot.Table(name)
		return p.Snapshot.IsSystem(name.Database) || table != nil && table.Unversioned
	}
	return len(p.Tables) > 0 && !p.Traits.Locks && !p.Traits.Assigns && !stmt.ChangesLocks(c.Text) &&
		(p.Bound == nil || !p.Bound.CallsStored && !p.Bound.UsesNamedLocks) &&
		!slices.ContainsFunc(c.WordsAsNames(c.Text), isServersOwn) &&
		!slices.ContainsFunc(p.Targets, func(t physical.Target) bool { return isServersOwn(t.Table.Name) })
}

// answerFromReplicas answers from the primaries if the replicas cannot. That includes a replica's failure before any of
// the reply has been sent.
func (r *Runner) answerFromReplicas(c *stmt.Context, p *planner.Plan) error {
	sink, rewinds := c.Sink.(wire.Rewinder)
	var written wire.Mark
	if rewinds {
		written = sink.Mark()
	}
	answer := func(c *stmt.Context) error { return r.answer(c, p) }
	ran, mayRepeat, err := c.ReadFromReplicas(possibleNodes(c, p), answer)
	lost := sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE)
	switch {
	case !ran:
	case lost && !mayRepeat:
		return txn.ErrReplicaLost
	case mayRepeat && (lost || sqlerr.Is(err, mysql.ER_TABLE_DEF_CHANGED)) && rewinds && sink.Rewind(written):
		c.Diagnostics.Discard()
	default:
		return err
	}
	return answer(c)
}

// possibleNodes returns all nodes that a query may turn to, which for a global index is known only as it runs.
func possibleNodes(c *stmt.Context, p *planner.Plan) []int {
	if node, ok := p.OnlyNode(c); ok {
		return []int{node}
	}
	if slices.ContainsFunc(p.Targets, func(t physical.Target) bool { return t.Via != nil }) {
		return c.Nodes.All()
	}
	return nodesOf(c, p, nil)
}
