package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// foreignKey is a FOREIGN KEY clause.
type foreignKey struct {
	columns, parentColumns []string
	parent                 schema.Name
	// nullifies and cascadesUpdates say how a change of the parent writes to the child's columns.
	nullifies, cascadesUpdates bool
}

// foreignKeys returns those that a statement defines on a table of the given database. It skips any
// that MySQL will find malformed.
func foreignKeys(text syntax.Input, database string) []foreignKey {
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
		key := foreignKey{columns: text.Identifiers(columns)}
		if err == nil {
			key.parent, next, err = text.TableName(next + 1)
		}
		if err != nil {
			continue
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
	return keys
}

func parentsOf(text syntax.Input, database string) []schema.Name {
	var parents []schema.Name
	for _, key := range foreignKeys(text, database) {
		parents = append(parents, key.parent)
	}
	return parents
}

// retarget returns a span's SQL with the full name of another table after each REFERENCES.
func retarget(
	text syntax.Input, span lex.Span, database string, other func(parent schema.Name) schema.Name,
) string {
	text.Database = database
	var sql strings.Builder
	for i := span.From; i < span.To; i++ {
		if parent, next, err := text.TableName(i + 1); err == nil && text.IsAny(i, "REFERENCES") {
			sql.WriteString(text.Source(lex.Span{From: span.From, To: i + 1}) + " " +
				text.QuoteTable(other(parent)) + " ")
			span.From = next
		}
	}
	return sql.String() + text.Source(span)
}

// ties returns the child and the parent of every foreign key on the home node.
func (j *job) ties(ctx context.Context) (ties [][2]schema.Name, err error) {
	rows, err := j.ask(ctx, shards.MetadataStore,
		"SELECT DISTINCT constraint_schema, table_name, unique_constraint_schema, referenced_table_name "+
			"FROM information_schema.referential_constraints")
	for _, row := range rows {
		child := j.snapshot.Fold(schema.Name{Database: string(row[0]), Table: string(row[1])})
		if !j.snapshot.IsSystem(child.Database) {
			ties = append(ties, [2]schema.Name{
				child, j.snapshot.Fold(schema.Name{Database: string(row[2]), Table: string(row[3])}),
			})
		}
	}
	return ties, err
}

// withRelatives adds to tables or databases their children, whose writes look at them, and their
// ancestors, whose writes can cascade to them. It fails if an earlier job has reserved any.
func (j *job) withRelatives(ctx context.Context, names ...schema.Name) ([]schema.Name, error) {
	ties, err := j.ties(ctx)
	var family []schema.Name
	has := func(names []schema.Name, name schema.Name) bool {
		return slices.Contains(names, name) || slices.Contains(names, schema.Name{Database: name.Database})
	}
	add := func(name schema.Name) {
		name = j.snapshot.Fold(name)
		if !has(family, name) && !j.snapshot.IsSystem(name.Database) {
			family = append(family, name)
		}
	}
	for _, name := range names {
		add(name)
	}
	given := slices.Clone(family)
	for size := 0; size < len(family); {
		size = len(family)
		for _, tie := range ties {
			if has(family, tie[0]) {
				add(tie[1])
			}
		}
	}
	for _, tie := range ties {
		if has(given, tie[1]) {
			add(tie[0])
		}
	}
	return family, cmp.Or(err, j.requireFree(family...))
}

// childrenOf returns the other tables whose foreign keys name a table, which need not exist.
func (j *job) childrenOf(ctx context.Context, name schema.Name) (children []schema.Name, err error) {
	ties, err := j.ties(ctx)
	for _, tie := range ties {
		if tie[1] == j.snapshot.Fold(name) && tie[0] != tie[1] {
			children = append(children, tie[0])
		}
	}
	return children, err
}

// vetParents vets the foreign keys that a statement gives a child, which it knows by the name self.
func (j *job) vetParents(ctx context.Context, text syntax.Input, self schema.Name, child *schema.Table) error {
	for _, key := range foreignKeys(text, self.Database) {
		parent := child
		if j.snapshot.Fold(key.parent) != j.snapshot.Fold(self) {
			err := j.snapshot.CheckWritable(key.parent.Database)
			if err == nil {
				parent, err = j.findRelative(ctx, key.parent)
			}
			if err != nil {
				return err
			}
		}
		// A missing parent is MySQL's to refuse or, without foreign_key_checks, vetted when it comes.
		if parent != nil && !key.isLocal(child, parent) {
			return j.refuseKey(key, child, parent)
		}
	}
	return nil
}

// findRelative returns a table that the job may have closed by now, or nil. Only a single one can be
// missing from the snapshot.
func (j *job) findRelative(ctx context.Context, name schema.Name) (*schema.Table, error) {
	if table := j.snapshot.Table(name); table != nil {
		return table, nil
	} else if exists, err := j.exists(ctx, shards.MetadataStore, name); !exists {
		return nil, err
	}
	return j.change.Definition(ctx, name)
}

// vetChildren vets the foreign keys that refer to a name, for the parent that is to have it. In a dump
// they come before the parent. If newName is not nil, it says what becomes of the columns that they name.
func (j *job) vetChildren(
	ctx context.Context, name schema.Name, parent *schema.Table, newName func(column string) string,
) error {
	children, err := j.childrenOf(ctx, name)
	if err != nil {
		return err
	}
	for _, childName := range children {
		child, err := j.findRelative(ctx, childName)
		if err != nil {
			return err
		}
		shown, err := j.definitionOf(ctx, childName)
		if err != nil {
			return err
		}
		for _, key := range foreignKeys(shown.Input, childName.Database) {
			if j.snapshot.Fold(key.parent) != j.snapshot.Fold(name) {
				continue
			}
			for i := 0; newName != nil && i < len(key.parentColumns); i++ {
				key.parentColumns[i] = newName(key.parentColumns[i])
			}
			if !key.isLocal(child, parent) {
				return j.refuseKey(key, child, parent)
			}
		}
	}
	return nil
}

func (j *job) refuseKey(key foreignKey, child, parent *schema.Table) error {
	way := "make " + parent.Table + " BROADCAST"
	switch {
	case key.changesShardKey(child, parent):
		way = "leave out the action that would change the shard key"
	case parent.Placement == schema.Sharded && parent != child:
		way += ", or shard both tables by the foreign key's columns"
	}
	way += ", or leave the key out"
	if j.ShardsByDefault {
		way += "; after SET shoal_default_placement = 'single', new tables can have any foreign key among them"
	}
	return sqlerr.Unsupported(
		"a foreign key from the %s table %s (%s) to the %s table %s, which no node can enforce alone: %s",
		child.Placement, child.Table, strings.Join(key.columns, ", "), parent.Placement, parent.Table, way)
}

// place returns the position among names of a table's column, or -1.
func place(names []string, table *schema.Table, column int) int {
	return slices.IndexFunc(names, func(name string) bool {
		return strings.EqualFold(name, table.Columns[column].Name)
	})
}

// changesShardKey reports whether the key's actions can leave a child row on the wrong node. Under a
// sharded parent, a cascading update moves the children with it.
func (k foreignKey) changesShardKey(child, parent *schema.Table) bool {
	return slices.ContainsFunc(child.ShardKey, func(column int) bool { return place(k.columns, child, column) >= 0 }) &&
		(k.nullifies || k.cascadesUpdates && parent.Placement == schema.Broadcast)
}

// isLocal reports whether every child row is on a node that has its parent, and stays there.
func (k foreignKey) isLocal(child, parent *schema.Table) bool {
	switch {
	case k.changesShardKey(child, parent):
		return false
	case parent.Placement == schema.Broadcast:
		return true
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
