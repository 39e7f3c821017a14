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

// mayMissParents reports whether a node that checked the foreign keys of a single table could miss parents.
func (a alter) mayMissParents() bool {
	isSharded := func(name schema.Name) bool {
		parent := a.snapshot.Table(name)
		return parent != nil && parent.Placement == schema.Sharded
	}
	return a.checksKeys() && (a.snapshot.HasSpanningParent(a.table) || slices.ContainsFunc(a.newParents(), isSharded))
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
