package schema

import "slices"

// ForeignKey is a foreign key. Every node has it in its definition of the child, but a node can enforce only a key that
// does not [Snapshot.Spans] nodes.
type ForeignKey struct {
	Name          string
	Child, Parent Name
	// Columns are ordinals in the child. ParentColumns is nil if the parent or one of its columns does not exist.
	Columns, ParentColumns []int
	OnDelete, OnUpdate     Action
	// Reference is what follows the parent's name in InnoDB's error messages: the parent's columns and the actions.
	Reference string
}

// Action is what a change of a parent row does to its children.
type Action uint8

// The actions.
const (
	Restrict Action = iota // also NO ACTION
	Cascade
	SetNull
)

// HasAction reports whether the key can change its child table.
func (k ForeignKey) HasAction() bool { return k.OnDelete != Restrict || k.OnUpdate != Restrict }

// Spans reports whether a child row may be on a node that lacks its parent row.
func (s *Snapshot) Spans(key ForeignKey) bool {
	return key.SpansBetween(s.Table(key.Child), s.Table(key.Parent))
}

// SpansBetween is like [Snapshot.Spans] for given tables. Any node can tell that a missing parent has no rows.
func (k ForeignKey) SpansBetween(child, parent *Table) bool {
	switch {
	case child == nil || parent == nil || k.ParentColumns == nil || parent.Placement == Broadcast:
		return false
	case child.Placement != parent.Placement || len(child.ShardKey) != len(parent.ShardKey):
		return true
	}
	for i, column := range child.ShardKey {
		at, paired := slices.Index(k.Columns, column), parent.ShardKey[i]
		if at < 0 || k.ParentColumns[at] != paired ||
			KeyKind(child.Columns[column].Type) != KeyKind(parent.Columns[paired].Type) {
			return true
		}
	}
	return false
}

// HasSpanningParent reports whether one of a table's own foreign keys spans nodes.
func (s *Snapshot) HasSpanningParent(table *Table) bool {
	return slices.ContainsFunc(table.Parents, s.Spans)
}

// HasSpanningKeys reports whether a write to a table can concern a foreign key that spans nodes, directly or through
// cascades. No node can then run every write by itself, even if the table is single.
func (s *Snapshot) HasSpanningKeys(table *Table) bool {
	if len(table.Children) == 0 {
		return s.HasSpanningParent(table)
	}
	return slices.ContainsFunc(s.WithCascades(table), func(t *Table) bool {
		return s.HasSpanningParent(t) || slices.ContainsFunc(t.Children, s.Spans)
	})
}

// IsTiedToOtherNodes reports whether a table is on several nodes or [Snapshot.HasSpanningKeys], or whether the cascades
// of such a table reach it. Shoal may then have to change its rows for a foreign key.
func (s *Snapshot) IsTiedToOtherNodes(table *Table) bool {
	for ancestors, i := []*Table{table}, 0; i < len(ancestors); i++ {
		if ancestors[i].Placement != Single || s.HasSpanningKeys(ancestors[i]) {
			return true
		}
		for _, key := range ancestors[i].Parents {
			if parent := s.Table(key.Parent); key.HasAction() && parent != nil && !slices.Contains(ancestors, parent) {
				ancestors = append(ancestors, parent)
			}
		}
	}
	return false
}

// Assume puts a table into a snapshot that nobody else uses yet, under a name, and tells its parents of its keys.
func (s *Snapshot) Assume(name Name, table *Table) *Table {
	named := *table
	named.Name, named.Parents = name, slices.Clone(table.Parents)
	if old := s.Table(name); old != nil {
		named.Children = old.Children
	}
	s.Tables[s.Fold(name)] = &named
	for i, key := range named.Parents {
		if key.Parent == key.Child {
			key.Parent = name
		}
		key.Child = name
		named.Parents[i] = key
		parent := s.Table(key.Parent)
		if parent == nil || key.ParentColumns == nil {
			continue
		}
		if parent != &named {
			parent = new(*parent)
			s.Tables[s.Fold(key.Parent)] = parent
		}
		isSame := func(other ForeignKey) bool { return other.Child == name && other.Name == key.Name }
		parent.Children = append(slices.DeleteFunc(slices.Clone(parent.Children), isSame), key)
	}
	return &named
}

// WithCascades returns some tables, and then those that a write to them can change through foreign keys.
func (s *Snapshot) WithCascades(tables ...*Table) []*Table {
	tables = slices.Clip(tables)
	for i := 0; i < len(tables); i++ {
		for _, key := range tables[i].Children {
			child := s.Table(key.Child)
			if key.HasAction() && child != nil && !slices.Contains(tables, child) {
				tables = append(tables, child)
			}
		}
	}
	return tables
}

// OrderedIndex is an index with all its columns, in [Table.IndexOrder]. A column is -1 for an expression.
type OrderedIndex struct {
	Name string
	// Columns ends with those of the clustered index, which InnoDB adds to every entry.
	Columns []int
	// Whole counts the leading columns that are neither a prefix nor an expression.
	Whole int
}

// IndexPosition returns the place in IndexOrder of the index that InnoDB uses for one side of a foreign key, or the
// place after the last.
func (t *Table) IndexPosition(columns []int) int {
	for at, index := range t.IndexOrder {
		if index.Whole >= len(columns) && slices.Equal(index.Columns[:len(columns)], columns) {
			return at
		}
	}
	return len(t.IndexOrder)
}
