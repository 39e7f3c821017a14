package ddl

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// foreignKey is a FOREIGN KEY clause.
type foreignKey struct {
	columns, parentColumns []string
	parent                 schema.Name
	// nullifies and cascadesUpdates say how a change of the parent writes to the child's columns.
	nullifies, cascadesUpdates bool
}

// foreignKeys returns those that a statement defines on a table of the given database.
func foreignKeys(text statement.Statement, database string) ([]foreignKey, error) {
	text.Database = database // a parent is looked for beside its child
	var keys []foreignKey
	for i := range text.Tokens {
		if !text.Is(i, "FOREIGN", "KEY") || text.Is(i-1, "DROP") {
			continue
		}
		next := i + 2
		if text.IsName(next) {
			next++
		}
		columns, next, err := text.List(next)
		if err != nil {
			return nil, err
		}
		key := foreignKey{columns: text.Identifiers(columns)}
		if key.parent, next, err = text.TableName(next + 1); err != nil {
			return nil, err
		}
		if columns, after, err := text.List(next); err == nil {
			key.parentColumns, next = text.Identifiers(columns), after
		}
		for ; next < len(text.Tokens) && !text.IsAny(next, ",", ")"); next++ {
			key.nullifies = key.nullifies || text.Is(next, "SET")
			key.cascadesUpdates = key.cascadesUpdates || text.Is(next, "UPDATE", "CASCADE")
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// checkForeignKeys vets the foreign keys that a statement gives a child. If only is not nil, it vets
// just those that refer to that table.
func (j *job) checkForeignKeys(ctx context.Context, text statement.Statement, child, only *schema.Table) error {
	keys, err := foreignKeys(text, child.Database)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := statement.CheckWritable(j.snapshot, key.parent.Database); err != nil {
			return err
		}
		var parent *schema.Table
		switch name := j.snapshot.Fold(key.parent); {
		case only != nil && name == j.snapshot.Fold(only.Name):
			parent = only
		case only != nil:
		case name == j.snapshot.Fold(child.Name):
			parent = child
		default:
			if parent, err = j.change.Find(ctx, name); err != nil {
				return err
			}
		}
		// A missing parent is MySQL's to refuse or, without foreign_key_checks, vetted when it comes.
		if parent != nil && !key.isLocal(child, parent) {
			return sqlerr.Unsupported("a foreign key from the %s table %s to the %s table %s that a node cannot enforce alone: "+
				"make the parent BROADCAST, or shard both by the key's columns, with no action that changes a shard key",
				child.Placement, child.Name, parent.Placement, parent.Name)
		}
	}
	return nil
}

// checkWaitingChildren vets the foreign keys that named a table before it existed, as in a dump.
func (j *job) checkWaitingChildren(ctx context.Context, parent *schema.Table) error {
	rows, err := j.ask(ctx, schema.Home, "SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints "+
		"WHERE unique_constraint_schema = "+literal(parent.Database)+" AND referenced_table_name = "+literal(parent.Table))
	if err != nil {
		return err
	}
	for _, row := range rows {
		child := j.snapshot.Table(schema.Name{Database: string(row[0]), Table: string(row[1])})
		if child == nil {
			continue
		}
		definition, err := j.definitionOf(ctx, child.Name)
		if err != nil {
			return err
		}
		if err := j.checkForeignKeys(ctx, definition, child, parent); err != nil {
			return err
		}
	}
	return nil
}

// isLocal reports whether every child row is on a node that has its parent, and stays there.
func (k foreignKey) isLocal(child, parent *schema.Table) bool {
	place := func(names []string, table *schema.Table, column int) int {
		return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, table.Columns[column].Name) })
	}
	holdsShardKey := slices.ContainsFunc(child.ShardKey, func(column int) bool { return place(k.columns, child, column) >= 0 })
	switch {
	case holdsShardKey && k.nullifies:
		return false
	case parent.Placement == schema.Broadcast:
		return !holdsShardKey || !k.cascadesUpdates
	case parent.Placement != child.Placement || parent.KeyKinds() != child.KeyKinds():
		return false
	}
	for i, column := range child.ShardKey {
		if at := place(k.columns, child, column); at < 0 || at != place(k.parentColumns, parent, parent.ShardKey[i]) {
			return false
		}
	}
	return true
}
