package ddl

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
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

// foreignKeyCheck refuses foreign keys that a node cannot enforce alone.
type foreignKeyCheck struct {
	job *jobs.Job
	// shardsByDefault only changes the advice in a refusal.
	shardsByDefault bool
}

func (s *statement) foreignKeyCheck() foreignKeyCheck {
	return foreignKeyCheck{s.job, s.request.ShardsByDefault}
}

// parents checks foreign keys of a child, which they know by the name self.
func (c foreignKeyCheck) parents(
	ctx context.Context, keys []syntax.ForeignKey, self schema.Name, child *schema.Table,
) (err error) {
	snapshot := c.job.Snapshot
	for _, key := range keys {
		parent, name := child, key.Parent.In(self.Database)
		if snapshot.Fold(name) != snapshot.Fold(self) {
			if err := snapshot.CheckWritable(name.Database); err != nil {
				return err
			}
			parent, err = c.find(ctx, name)
			if err != nil {
				return err
			}
		}
		// MySQL refuses a missing parent. Without foreign_key_checks, the key is checked when the parent is created.
		if parent != nil && !isLocal(key, child, parent) {
			return c.refuse(key, child, parent)
		}
	}
	return nil
}

// children checks the foreign keys that refer to a name, for the parent that is to have it. In a dump they come before
// the parent. If newName is not nil, it says what becomes of the columns that they refer to.
func (c foreignKeyCheck) children(
	ctx context.Context, name schema.Name, parent *schema.Table, newName func(column string) string,
) error {
	children, err := tabledef.Children(ctx, c.job, name)
	if err != nil {
		return err
	}
	for _, childName := range children {
		child, err := c.find(ctx, childName)
		if err != nil {
			return err
		}
		shown, err := tabledef.Read(ctx, c.job, childName)
		if err != nil {
			return err
		}
		for _, key := range shown.ForeignKeys {
			if c.job.Snapshot.Fold(key.Parent.Name) != c.job.Snapshot.Fold(name) {
				continue
			}
			if newName != nil {
				for i, column := range key.ParentColumns {
					key.ParentColumns[i] = newName(column)
				}
			}
			if !isLocal(key, child, parent) {
				return c.refuse(key, child, parent)
			}
		}
	}
	return nil
}

// find returns a table, or nil, without waiting for one that this job has closed. A table that the snapshot lacks is
// single, so its definition says all about it.
func (c foreignKeyCheck) find(ctx context.Context, name schema.Name) (*schema.Table, error) {
	if table := c.job.Snapshot.Table(name); table != nil {
		return table, nil
	}
	if exists, err := c.job.Nodes.Exists(ctx, shards.MetadataStore, name); !exists {
		return nil, err
	}
	return c.job.Change.Definition(ctx, name)
}

func (c foreignKeyCheck) refuse(key syntax.ForeignKey, child, parent *schema.Table) error {
	advice := "make " + parent.Table + " BROADCAST"
	switch {
	case changesShardKey(key, child, parent):
		advice = "leave out the action that would change the shard key"
	case parent.Placement == schema.Sharded && parent != child:
		advice += ", or shard both tables by the foreign key's columns"
	}
	advice += ", or leave the key out"
	if c.shardsByDefault {
		advice += "; after SET shoal_default_placement = 'single', new tables can have any foreign key among them"
	}
	return sqlerr.Unsupported(
		"a foreign key from the %s table %s (%s) to the %s table %s, which no node can enforce alone: %s",
		child.Placement, child.Table, strings.Join(key.Columns, ", "), parent.Placement, parent.Table, advice)
}

// isLocal reports whether every child row is on a node that has its parent row, and stays there.
func isLocal(key syntax.ForeignKey, child, parent *schema.Table) bool {
	switch {
	case changesShardKey(key, child, parent):
		return false
	case parent.Placement == schema.Broadcast:
		return true
	case parent.Placement != child.Placement || parent.KeyKinds() != child.KeyKinds():
		return false
	}
	for i, column := range child.ShardKey {
		at := position(key.Columns, child, column)
		if at < 0 || at != position(key.ParentColumns, parent, parent.ShardKey[i]) {
			return false
		}
	}
	return true
}

// changesShardKey reports whether a key's actions can leave a child row on the wrong node. An update of a sharded
// parent cannot, because it moves the children with the parent.
func changesShardKey(key syntax.ForeignKey, child, parent *schema.Table) bool {
	inKey := func(column int) bool { return position(key.Columns, child, column) >= 0 }
	writesChild := key.Nullifies || key.CascadesUpdates && parent.Placement == schema.Broadcast
	return writesChild && slices.ContainsFunc(child.ShardKey, inKey)
}

// position returns the place of a table's column in a list of names, or -1.
func position(names []string, table *schema.Table, column int) int {
	return slices.IndexFunc(names, func(name string) bool {
		return strings.EqualFold(name, table.Columns[column].Name)
	})
}
