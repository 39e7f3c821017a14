package advice

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// layout is a snapshot in which some tables have other placements.
type layout struct {
	snapshot *schema.Snapshot
	placed   map[*schema.Table]*schema.Table
}

func (l layout) of(table *schema.Table) *schema.Table {
	if placed := l.placed[table]; placed != nil {
		return placed
	}
	return table
}

func (l layout) spans(key schema.ForeignKey) bool {
	return key.SpansBetween(l.of(l.snapshot.Table(key.Child)), l.of(l.snapshot.Table(key.Parent)))
}

// locality says how far a statement reaches, from the worst to the best.
type locality int

const (
	acrossNodes locality = iota // Shoal moves rows between nodes, or writes on several for one row
	onEachNode                  // every node can do its part alone
	onOneNode
)

func (l layout) localityOf(a *access) locality {
	var first *use
	var usesSingle bool
	for _, u := range a.uses {
		switch t := l.of(u.table); {
		case u.isWritten() && l.writesElsewhere(u):
			return acrossNodes
		case t.Placement == schema.Single:
			usesSingle = true
		case t.Placement == schema.Sharded && first == nil:
			first = u
		case t.Placement == schema.Sharded && !l.areColocated(a, first, u):
			return acrossNodes
		}
	}
	switch {
	case first == nil:
		return onOneNode
	case usesSingle:
		return acrossNodes
	case slices.ContainsFunc(l.of(first.table).ShardKey, func(c int) bool { return !a.isGiven(field{first, c}) }):
		return onEachNode
	}
	return onOneNode
}

// areColocated reports whether a statement equates the shard keys of two tables.
func (l layout) areColocated(a *access, x, y *use) bool {
	s, t := l.of(x.table), l.of(y.table)
	return slices.EqualFunc(s.ShardKey, t.ShardKey, func(i, j int) bool {
		return a.equal.find(field{x, i}) == a.equal.find(field{y, j}) &&
			schema.KeyKind(s.Columns[i].Type) == schema.KeyKind(t.Columns[j].Type)
	})
}

// writesElsewhere reports whether the change of a row involves another node than that of the row.
func (l layout) writesElsewhere(u *use) bool {
	t := l.of(u.table)
	changesEntry := func(key schema.UniqueKey) bool {
		return needsGlobalIndex(t, key) && (u.inserts || u.deletes || u.assignsAny(columnsOf(key)))
	}
	checksParent := func(key schema.ForeignKey) bool { return (u.inserts || u.assignsAny(key.Columns)) && l.spans(key) }
	checksChildren := func(key schema.ForeignKey) bool {
		return (u.deletes || u.assignsAny(key.ParentColumns)) && l.spans(key)
	}
	return t.Placement == schema.Broadcast || u.assignsAny(t.ShardKey) ||
		slices.ContainsFunc(t.UniqueKeys, changesEntry) || slices.ContainsFunc(t.Parents, checksParent) ||
		slices.ContainsFunc(t.Children, checksChildren)
}

func needsGlobalIndex(t *schema.Table, key schema.UniqueKey) bool {
	return slices.ContainsFunc(t.ShardKey, func(column int) bool {
		return !slices.Contains(key.Parts, schema.KeyPart{Column: column})
	})
}

func columnsOf(key schema.UniqueKey) (columns []int) {
	for _, part := range key.Parts {
		columns = append(columns, part.Column)
	}
	return columns
}
