package physical

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
)

// Target says which nodes a fragment goes to.
type Target struct {
	// Table is a table whose placement the fragment's rows share.
	Table *schema.Table
	Route rel.Route
	// Via, if set, lets the session narrow the nodes down before each run.
	Via *rel.IndexRoute
	// ByLookup says that the lookup column is the shard key, so each value goes to one node.
	ByLookup bool
	// OneCopy says that a broadcast table must be read on [schema.BroadcastReader].
	OneCopy bool
}

// TargetOf returns where a scan goes. Two readers that lock a broadcast row FOR UPDATE must meet at
// the same copy.
func TargetOf(scan *rel.Scan) Target {
	return Target{Table: scan.Table, Route: scan.Route, Via: scan.Via, OneCopy: scan.Exclusive()}
}

// Placement says which nodes can give the target's rows.
func (t Target) Placement() schema.Placement {
	if t.OneCopy && t.Table.Placement == schema.Broadcast {
		return schema.Single
	}
	return t.Table.Placement
}

// Evaluator gives the value of a route's expression in this run, if it can.
type Evaluator func(rel.Expr) (types.Value, bool)

// Nodes appends the nodes that may hold the target's rows, in ascending order. pinned is false if the route did not
// narrow them down.
func (t Target) Nodes(dst []int, snapshot *schema.Snapshot, evaluate Evaluator) (nodes []int, pinned bool) {
	return t.nodesBelow(len(snapshot.Nodes), dst, snapshot, evaluate)
}

// nodesBelow is like Nodes, but stops evaluating the route once that leads to tooMany nodes, and then gives all.
func (t Target) nodesBelow(tooMany int, dst []int, snapshot *schema.Snapshot, evaluate Evaluator) ([]int, bool) {
	if t.Table.Placement == schema.Broadcast {
		return append(dst, snapshot.CopyReader), true
	}
	if t.Table.Placement != schema.Sharded {
		return append(dst, schema.SingleOwner), true
	}
	if t.Route != nil {
		var buffer [4]types.Value
		if nodes, ok := t.owners(max(tooMany, 2), dst, buffer[:0], snapshot, evaluate); ok {
			slices.Sort(nodes)
			return nodes, true
		}
	}
	for node := range snapshot.Nodes {
		if !snapshot.Moving || !snapshot.OwnsNothing(node) {
			dst = append(dst, node)
		}
	}
	return dst, false
}

// owners adds the owner of each key that begins with the given values.
func (t Target) owners(
	tooMany int, nodes []int, key []types.Value, snapshot *schema.Snapshot, evaluate Evaluator,
) ([]int, bool) {
	if len(key) == len(t.Route) {
		if owner := snapshot.Owners[t.Table.Bucket(key)]; !slices.Contains(nodes, owner) {
			nodes = append(nodes, owner)
		}
		return nodes, true
	}
	for _, e := range t.Route[len(key)] {
		value, ok := evaluate(e)
		if ok {
			value, ok = schema.LookupKey(t.keyType(len(key)), value)
		}
		if ok {
			nodes, ok = t.owners(tooMany, nodes, append(key, value), snapshot, evaluate)
		}
		if !ok || len(nodes) == tooMany {
			return nil, false
		}
	}
	return nodes, true
}

// Owner returns the node of the rows whose one-column shard key equals the value, if that is certain.
func (t Target) Owner(snapshot *schema.Snapshot, value types.Value) (int, bool) {
	stored, ok := schema.LookupKey(t.keyType(0), value)
	if !ok {
		return 0, false
	}
	return snapshot.Owners[t.Table.Bucket([]types.Value{stored})], true
}

func (t Target) keyType(part int) types.Type { return t.Table.Columns[t.Table.ShardKey[part]].Type }

// Targets returns where each scan of a logical plan goes, those of its subqueries included.
func Targets(plan rel.Node) []Target {
	var targets []Target
	rel.Walk(plan, func(n rel.Node) {
		if scan, ok := n.(*rel.Scan); ok {
			targets = append(targets, TargetOf(scan))
		}
	})
	return targets
}

// OnlyNode returns the node that holds every row the targets may read, if one does. That node can
// answer the statement as it stands.
func OnlyNode(targets []Target, snapshot *schema.Snapshot, evaluate Evaluator) (int, bool) {
	only, found := snapshot.CopyReader, false
	for _, target := range targets {
		if target.Placement() == schema.Broadcast {
			continue
		}
		var buffer [8]int
		nodes, pinned := target.nodesBelow(2, buffer[:0], snapshot, evaluate)
		if len(nodes) > 1 || found && nodes[0] != only || !pinned && snapshot.Moving {
			return 0, false
		}
		only, found = nodes[0], true
	}
	return only, true
}

// Located has the nodes that have been found for some targets in one run, so that they are not looked for again.
type Located []Location

// Location is the nodes of a route, or of the keys of a global index. They are in ascending order.
type Location struct {
	Target Target
	Nodes  []int
}

// Of returns the nodes of a target, if they have been found. A later location overrides an earlier one.
func (l Located) Of(t Target) ([]int, bool) {
	for _, known := range slices.Backward(l) {
		route := known.Target.Route
		if t.Via != nil && t.Via == known.Target.Via ||
			t.Table == known.Target.Table && len(t.Route) > 0 && len(route) > 0 && &t.Route[0] == &route[0] {
			return known.Nodes, true
		}
	}
	return nil, false
}

// Locate evaluates the routes that do not depend on any row.
func Locate(targets []Target, snapshot *schema.Snapshot, evaluate Evaluator) (located Located) {
	for _, t := range targets {
		if t.Route == nil {
			continue
		}
		complete := true
		nodes, _ := t.Nodes(nil, snapshot, func(e rel.Expr) (types.Value, bool) {
			value, ok := evaluate(e)
			complete = complete && ok
			return value, ok
		})
		if complete {
			located = append(located, Location{Target{Table: t.Table, Route: t.Route}, nodes})
		}
	}
	return located
}
