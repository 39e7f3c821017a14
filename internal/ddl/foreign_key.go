package ddl

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// parentsOf returns the parents of the foreign keys of a table in a database.
func parentsOf(keys []syntax.ForeignKey, database string) []schema.Name {
	var parents []schema.Name
	for _, key := range keys {
		parents = append(parents, key.Parent.In(database))
	}
	return parents
}

// checkParents refuses foreign keys that refer to a system database.
func (s *statement) checkParents(keys []syntax.ForeignKey, self schema.Name) error {
	for _, parent := range parentsOf(keys, self.Database) {
		if parent != self {
			if err := s.snapshot.CheckWritable(parent.Database); err != nil {
				return err
			}
		}
	}
	return nil
}

// checksKeys reports whether the client has foreign_key_checks on.
func (s *statement) checksKeys() bool {
	return s.nodes.ClientSettings.Variable("foreign_key_checks") != "0"
}

// mayTieToOtherNodes reports whether a single table has a foreign key that spans nodes, or gets one that may concern
// other nodes.
func (a alter) mayTieToOtherNodes() bool {
	isTied := func(name schema.Name) bool {
		table := a.snapshot.Table(name)
		return table != nil && a.snapshot.IsTiedToOtherNodes(table)
	}
	return a.snapshot.HasSpanningParent(a.table) || len(a.newParents()) > 0 && slices.ContainsFunc(a.affected(), isTied)
}

// hasSpanningParent reports whether a foreign key of the changed table spans nodes.
func (o *outcome) hasSpanningParent(snapshot *schema.Snapshot) bool {
	return slices.ContainsFunc(o.table.Parents, func(key schema.ForeignKey) bool {
		if key.Parent == key.Child {
			return key.SpansBetween(o.table, o.table)
		}
		return key.SpansBetween(o.table, snapshot.Table(key.Parent))
	})
}

// mayReplaceKeyIndex reports whether a new index may take the place of one that MySQL has generated for a key that
// spans nodes. A node then checks that key in other updates than the proxies expect, so none may run meanwhile.
func (o *outcome) mayReplaceKeyIndex(snapshot *schema.Snapshot) bool {
	isNew := func(name string) bool {
		return !slices.ContainsFunc(o.old.IndexOrder, func(was schema.OrderedIndex) bool { return was.Name == name })
	}
	return slices.ContainsFunc(o.old.Parents, func(key schema.ForeignKey) bool {
		mayBeGenerated := func(was schema.Index) bool { return !was.Unique && slices.Equal(was.Columns, key.Columns) }
		covers := func(is schema.OrderedIndex) bool {
			return isNew(is.Name) && is.Whole >= len(key.Columns) &&
				slices.Equal(is.Columns[:len(key.Columns)], key.Columns)
		}
		return snapshot.Spans(key) && slices.ContainsFunc(o.old.Indexes, mayBeGenerated) &&
			slices.ContainsFunc(o.table.IndexOrder, covers)
	})
}
