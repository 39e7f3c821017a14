package query

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
)

// BeforeRelay gives a query that is about to be relayed the snapshot that its transaction calls for.
func BeforeRelay(c *stmt.Context, p *planner.Plan, node int) error {
	switch {
	case p.Traits.Writes:
		return nil
	case len(p.Tables) > 0:
		c.AsClient()
		return beforeRead(c, p, c.Txn.RelayedRead(node))
	case c.InTransaction() && readsDictionary(c):
		return c.BeforeDictionaryRead(shards.On(node))
	}
	return nil
}

// optimistically sends a query in the same trip as what opens its snapshot, if it can safely be run again.
func optimistically(c *stmt.Context, p *planner.Plan, query func() error) error {
	if p.Traits.Locks || p.Traits.UsesSessionState || c.Programs != nil || c.IsSubStatement() || c.OnReplicas {
		return query()
	}
	return c.Txn.Optimistically(query)
}

// readsDictionary reports whether a query may read a system table that InnoDB stores.
func readsDictionary(c *stmt.Context) bool {
	snapshot := c.Snapshot()
	return slices.ContainsFunc(c.WordsAsNames(c.Text), func(name schema.Name) bool {
		return snapshot.IsSystem(name.Database) && name.Database != "performance_schema"
	})
}

// beforeEngine gives the engine's run of a plan its snapshot, and says where its routes and global indexes lead.
// Without a fixed snapshot, a row could move between the lookup and the run, so all its possible nodes are read.
func beforeEngine(c *stmt.Context, p *planner.Plan, fixed bool) (physical.Located, error) {
	if len(p.Targets) == 0 {
		return nil, nil
	}
	routed := physical.Locate(p.Targets, p.Snapshot, planner.Evaluator(c))
	if !fixed {
		return routed, beforeRead(c, p, txn.Read{Nodes: nodesOf(c, p, routed)})
	}
	// A snapshot that serves this query alone may cover only the nodes that the lookups expect, because it can be taken
	// again if they were wrong.
	alone := !c.Txn.Open() && !p.Traits.Locks && !rel.Locks(p.Logical.Plan)
	lookups, err := lookUpKeys(c, p, alone)
	if err != nil {
		return nil, err
	}
	expected, confirmed := slices.Clip(routed), slices.Clip(routed)
	for _, l := range lookups {
		if alone {
			expected = append(expected, physical.Location{Target: physical.Target{Via: l.via}, Nodes: l.Nodes()})
		}
	}
	if err := beforeRead(c, p, txn.Read{Nodes: nodesOf(c, p, expected)}); err != nil {
		return nil, err
	}
	for _, l := range lookups {
		found := true
		if alone && c.Txn.SendsAhead() {
			err = l.confirmAhead(c)
		} else {
			found, err = l.confirm(c)
		}
		switch {
		case err != nil:
			return nil, err
		case found:
			confirmed = append(confirmed, physical.Location{Target: physical.Target{Via: l.via}, Nodes: l.Nodes()})
		case alone:
			return routed, beforeRead(c, p, txn.Read{Nodes: nodesOf(c, p, routed)})
		}
	}
	return confirmed, nil
}

// nodesOf returns the nodes that a plan may read, in ascending order.
func nodesOf(c *stmt.Context, p *planner.Plan, known physical.Located) (nodes []int) {
	for _, target := range p.Targets {
		routed, ok := known.Of(target)
		if !ok {
			routed, _ = target.Nodes(nil, p.Snapshot, planner.Evaluator(c))
		}
		nodes = append(nodes, routed...)
	}
	if p.Bound.CallsStored && c.Programs.Interprets() {
		return c.Nodes.All()
	}
	if p.Bound.CallsStored {
		nodes = append(nodes, schema.SingleOwner) // the functions may read tables there
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// readsPlainly reports whether a query reads some table without locks. One that does not must leave its transaction
// without a snapshot, so that a later query sees what was committed while it waited for its locks.
func readsPlainly(c *stmt.Context, p *planner.Plan) (plain bool) {
	switch {
	case !p.Traits.Locks:
		return true
	case p.Bound == nil:
		for i := range c.Text.Tokens {
			plain = plain || c.Text.Is(i, "SELECT") && c.Input().IsPlainBlock(i)
		}
	default:
		rel.Walk(p.Logical.Plan, func(n rel.Node) {
			scan, ok := n.(*rel.Scan)
			plain = plain || ok && scan.Lock == ""
		})
	}
	return plain
}

func beforeRead(c *stmt.Context, p *planner.Plan, read txn.Read) error {
	read.Locking, read.Plain = p.Traits.Locks, readsPlainly(c, p)
	if !c.Txn.MayWrite() {
		c.Conns.MarkReadOnly()
	}
	return c.BeforeRead(read)
}
