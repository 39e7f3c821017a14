package dml

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// This file tells from the schema alone what a change of a table means for its foreign keys.

// effect is a kind of change to the rows of a table.
type effect struct {
	table   *schema.Table
	deletes bool
	// columns lists those that an update may change.
	columns []int
}

// assigning returns the effect of assigning a column, or of deleting the row for -1.
func assigning(table *schema.Table, assigned int) effect {
	e := effect{table: table, deletes: assigned < 0}
	for column := 0; column < len(table.Columns) && !e.deletes; column++ {
		if follows(table, column, assigned) {
			e.columns = append(e.columns, column)
		}
	}
	return e
}

// effectOf returns the effect of some changes, which are all deletions or all updates.
func effectOf(table *schema.Table, changes ...rowChange) effect {
	e := effect{table: table, deletes: changes[0].after == nil}
	for column := 0; column < len(table.Columns) && !e.deletes; column++ {
		if slices.ContainsFunc(changes, func(c rowChange) bool {
			return !sameField(c.before[column], c.after[column])
		}) {
			e.columns = append(e.columns, column)
		}
	}
	return e
}

// changesAny reports whether an update may change one of some columns. -1 stands for an expression.
func (e effect) changesAny(columns []int) bool {
	return len(e.columns) > 0 &&
		slices.ContainsFunc(columns, func(column int) bool { return column < 0 || slices.Contains(e.columns, column) })
}

// checks reports whether the rows must have a parent by one of the table's own keys. InnoDB looks for it whenever it
// writes the key's index, so also if only the primary key changes.
func (e effect) checks(key schema.ForeignKey) bool {
	if at := e.table.IndexPosition(key.Columns); at < len(e.table.IndexOrder) {
		return e.changesAny(e.table.IndexOrder[at].Columns)
	}
	return e.changesAny(key.Columns)
}

// reaches reports whether the rows may lose the values that the children of a key refer to.
func (e effect) reaches(key schema.ForeignKey) bool {
	return e.deletes || e.changesAny(key.ParentColumns)
}

func (e effect) concernsKeys() bool {
	return slices.ContainsFunc(e.table.Parents, e.checks) || slices.ContainsFunc(e.table.Children, e.reaches)
}

func (e effect) action(key schema.ForeignKey) schema.Action {
	if e.deletes {
		return key.OnDelete
	}
	return key.OnUpdate
}

// onChild returns the effect of a key's action.
func (e effect) onChild(key schema.ForeignKey, child *schema.Table) effect {
	if e.deletes && key.OnDelete == schema.Cascade {
		return effect{table: child, deletes: true}
	}
	columns := slices.Clone(key.Columns)
	for i := range child.Columns {
		if child.Columns[i].Generated {
			columns = append(columns, i)
		}
	}
	return effect{table: child, columns: columns}
}

func (e effect) changesIndex() bool {
	return slices.ContainsFunc(e.table.GlobalIndexes, func(index schema.GlobalIndex) bool {
		return e.deletes || slices.ContainsFunc(index.Parts, func(part schema.KeyPart) bool {
			return e.changesAny([]int{part.Column})
		})
	})
}

// leavesNode reports whether a row may move, the table's greatest id may grow, or a global index may change.
func (e effect) leavesNode() bool {
	id := autoIncrement(e.table)
	return e.table.Placement != schema.Single &&
		(e.changesAny(e.table.ShardKey) || id >= 0 && e.changesAny([]int{id}) || e.changesIndex())
}

// needsShoal reports whether the nodes cannot be left to enforce the foreign keys.
func (e effect) needsShoal(snapshot *schema.Snapshot) bool {
	if len(e.table.Parents)+len(e.table.Children) == 0 {
		return false
	}
	// A node takes a row that moves for a deleted or a new one.
	return e.changesAny(e.table.ShardKey) || e.mayFailOnTwoNodes(snapshot) ||
		e.cascadesBeyondNode(snapshot, new([]followedKey))
}

// mayFailOnTwoNodes reports whether one row's update may meet a duplicate on one node and break a foreign key on
// another, so that no node knows which error comes first.
func (e effect) mayFailOnTwoNodes(snapshot *schema.Snapshot) bool {
	reachesShards := func(key schema.ForeignKey) bool {
		child := snapshot.Table(key.Child)
		return e.reaches(key) && child != nil && child.Placement != schema.Single
	}
	isBroadcast := e.table.Placement == schema.Broadcast
	return !e.deletes &&
		(e.changesIndex() && e.concernsKeys() || isBroadcast && slices.ContainsFunc(e.table.Children, reachesShards))
}

// followedKey is a foreign key whose action on deletions or on updates has been examined.
type followedKey struct {
	child   *schema.Table
	name    string
	deletes bool
}

// cascadesBeyondNode reports whether a node would miss a row or a consequence when it followed the keys.
func (e effect) cascadesBeyondNode(snapshot *schema.Snapshot, seen *[]followedKey) bool {
	for _, key := range e.table.Parents {
		if e.checks(key) && snapshot.Spans(key) {
			return true
		}
	}
	for _, key := range e.table.Children {
		child := snapshot.Table(key.Child)
		followed := followedKey{child, key.Name, e.deletes}
		if child == nil || !e.reaches(key) || slices.Contains(*seen, followed) {
			continue
		}
		// While buckets move, a node has stale copies of children. Those of a sharded parent are in its own bucket.
		hasCopies := snapshot.Moving && e.table.Placement == schema.Broadcast && child.Placement == schema.Sharded
		if hasCopies || snapshot.Spans(key) {
			return true
		}
		*seen = append(*seen, followed)
		if e.action(key) == schema.Restrict {
			continue
		}
		if next := e.onChild(key, child); next.leavesNode() || next.cascadesBeyondNode(snapshot, seen) {
			return true
		}
	}
	return false
}

// Disturbs reports whether assigning a column needs more than the row's own node: the row may move, the table's
// greatest id may grow, a global index may change, or a foreign key may concern rows elsewhere. A column of -1 stands
// for deleting the row.
func Disturbs(snapshot *schema.Snapshot, table *schema.Table, column int) bool {
	e := assigning(table, column)
	return e.leavesNode() || e.needsShoal(snapshot)
}

// orderSurvey follows the cascades of an effect, to learn whether the order of its rows can change the outcome. It
// cannot if the cascades never come back to a table, and no table is both changed and read in ways that could meet.
type orderSurvey struct {
	snapshot *schema.Snapshot
	// reached has the action by which each table was reached.
	reached map[*schema.Table]schema.Action
	// effects has all that were met, and checked the keys whose parents they look for.
	effects []effect
	checked []schema.ForeignKey
}

// maxSurveyed bounds the work for a schema with very many paths between its tables.
const maxSurveyed = 500

// dependsOnOrder reports whether the rows must be changed one at a time, each with all its cascades. via is the key
// whose action this is, if any, and depth the number of such keys above.
func (e effect) dependsOnOrder(snapshot *schema.Snapshot, via string, depth int) bool {
	if !e.concernsKeys() {
		return false
	}
	s := orderSurvey{snapshot: snapshot, reached: map[*schema.Table]schema.Action{}}
	return s.conflicts(e, via, make([]*schema.Table, depth)) || slices.ContainsFunc(s.checked, s.changesParent)
}

// conflicts surveys an effect, to which some tables have led.
func (s *orderSurvey) conflicts(e effect, via string, path []*schema.Table) bool {
	s.effects, path = append(s.effects, e), append(path, e.table)
	for _, key := range e.table.Parents {
		if key.Name != via && e.checks(key) {
			s.checked = append(s.checked, key)
		}
	}
	for _, key := range e.table.Children {
		child := s.snapshot.Table(key.Child)
		if child == nil || !e.reaches(key) {
			continue
		}
		action, next := e.action(key), e.onChild(key, child)
		if action == schema.Cascade && !next.deletes {
			action = schema.SetNull // both update the child
		}
		earlier, isReached := s.reached[child]
		s.reached[child] = action
		switch {
		case slices.Contains(path, child), isReached && (earlier != action || action == schema.SetNull):
			return true
		case !e.deletes && !isUnique(e.table, key.ParentColumns):
			return true // one row may take the value that another gives up
		case action == schema.Restrict:
		case len(path) >= maxCascade || len(s.effects) > maxSurveyed || s.conflicts(next, key.Name, path):
			return true
		}
	}
	return false
}

func (s *orderSurvey) changesParent(key schema.ForeignKey) bool {
	return slices.ContainsFunc(s.effects, func(e effect) bool {
		return e.table == s.snapshot.Table(key.Parent) && e.reaches(key)
	})
}

// isUnique reports whether no two rows can agree on some columns that are not NULL.
func isUnique(table *schema.Table, columns []int) bool {
	return slices.ContainsFunc(table.UniqueKeys, func(key schema.UniqueKey) bool {
		return !slices.ContainsFunc(key.Parts, func(p schema.KeyPart) bool {
			return !slices.Contains(columns, p.Column)
		})
	})
}

// isInCycle reports whether a write to the table can change the rows that its own foreign keys refer to.
func isInCycle(snapshot *schema.Snapshot, table *schema.Table) bool {
	return slices.ContainsFunc(table.Parents, func(key schema.ForeignKey) bool {
		return slices.Contains(snapshot.WithCascades(table), snapshot.Table(key.Parent))
	})
}
