package ddl

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// alteration is what an ALTER TABLE asks of a table, as far as its text says.
type alteration struct {
	tree  *syntax.AlterTable
	table *schema.Table
	fold  func(schema.Name) schema.Name
	// to is the table's name afterwards.
	to schema.Name
	// changes are the clauses other than RENAME TO, ALGORITHM, LOCK and partitioning.
	changes []syntax.Change
	// options are the ALGORITHM and LOCK clauses. algorithm and lock are their values, or DEFAULT.
	options         []syntax.Change
	algorithm, lock string
	// setsPlacement says that the statement replaces the table's placement by that of the tree.
	setsPlacement bool
	// partitioning is the clause that changes MySQL's own partitions, or empty.
	partitioning string
	// newNames maps the lower-case names of columns to their new names, or to nothing if they are dropped.
	newNames map[string]string
}

func newAlteration(tree *syntax.AlterTable, table *schema.Table, snapshot *schema.Snapshot) *alteration {
	a := &alteration{
		tree:          tree,
		table:         table,
		fold:          snapshot.Fold,
		to:            table.Name,
		algorithm:     "DEFAULT",
		lock:          "DEFAULT",
		setsPlacement: tree.Placement.Kind != schema.Single || !tree.Partitioning.Empty(),
		partitioning:  tree.Input.Source(tree.Partitioning),
		newNames:      map[string]string{},
	}
	for _, change := range tree.Changes {
		switch change.Kind {
		case syntax.Algorithm:
			a.options, a.algorithm = append(a.options, change), change.Value
		case syntax.Lock:
			a.options, a.lock = append(a.options, change), change.Value
		case syntax.RenameTable:
			a.to = change.NewName.Name
		case syntax.RenameColumn, syntax.DropColumn:
			a.newNames[strings.ToLower(change.Column)] = change.NewColumn
			a.changes = append(a.changes, change)
		default:
			a.changes = append(a.changes, change)
		}
	}
	return a
}

// newName returns what a column is called afterwards, or nothing if it is dropped.
func (a *alteration) newName(column string) string {
	if name, changed := a.newNames[strings.ToLower(column)]; changed {
		return name
	}
	return column
}

// origins returns for each column of the changed table its ordinal in the old one, or -1.
func (a *alteration) origins(changed *schema.Table) []int {
	origins := slices.Repeat([]int{-1}, len(changed.Columns))
	for old, column := range a.table.Columns {
		if at := changed.Column(a.newName(column.Name)); at >= 0 {
			origins[at] = old
		}
	}
	return origins
}

// newParents returns the parents of the foreign keys that the statement adds.
func (a *alteration) newParents() []schema.Name { return parentsOf(a.tree.ForeignKeys, a.to.Database) }

// affected returns the names that the statement is about.
func (a *alteration) affected() []schema.Name { return append(a.newParents(), a.table.Name, a.to) }

func (a *alteration) renames() bool { return a.fold(a.to) != a.fold(a.table.Name) }

// hasOnly reports whether the table keeps its name and placement, and every change is of one of some kinds.
func (a *alteration) hasOnly(kinds ...syntax.ChangeKind) bool {
	return a.all(func(change syntax.Change) bool { return slices.Contains(kinds, change.Kind) })
}

// all reports whether the table keeps its name and placement, and every change passes a test.
func (a *alteration) all(passes func(syntax.Change) bool) bool {
	fails := func(change syntax.Change) bool { return !passes(change) }
	return !a.setsPlacement && a.to == a.table.Name && !slices.ContainsFunc(a.changes, fails)
}

// isInvisible reports whether statements mean the same on nodes that have made the change and on those that have not.
func (a *alteration) isInvisible() bool { return a.all(a.isInvisibleChange) }

func (a *alteration) isInvisibleChange(change syntax.Change) bool {
	if change.Kind == syntax.AddIndex || change.Kind == syntax.PlainOption {
		return true
	}
	// Shoal's own statements name unique keys, and the indexes of foreign keys.
	in := a.tree.Input
	isDropped := func(key schema.UniqueKey) bool { return strings.EqualFold(key.Name, in.Identifier(change.From+2)) }
	return change.Key != "" && in.Is(change.From, "DROP") && !slices.ContainsFunc(a.table.UniqueKeys, isDropped) &&
		len(a.table.Parents)+len(a.table.Children) == 0
}

// keepsRowsValid reports whether each row of the changed table is one of the old table too, so that a replica can take
// the statement later than a node has.
func (a *alteration) keepsRowsValid() bool {
	return len(a.newParents()) == 0 && a.all(func(change syntax.Change) bool {
		addsConstraint := change.Kind == syntax.AddOther && !a.says(change, "PRIMARY") && !a.isAboutPartitions(change)
		return addsConstraint || a.isInvisibleChange(change)
	})
}

// says reports whether a clause has some words.
func (a *alteration) says(change syntax.Change, words ...string) bool {
	return change.Contains(a.tree.Input.Find(change.From, words...))
}

// onlyAppends reports whether the table only gets more at its end, so that plans for the old definition stay right.
func (a *alteration) onlyAppends() bool {
	return a.hasOnly(syntax.AddColumn, syntax.AddIndex, syntax.AddOther, syntax.PlainOption) &&
		len(a.newParents()) == 0 && !a.tree.PositionsColumn
}

// allowsMove reports whether the options allow a move, and each clause means for some rows what it means for all.
func (a *alteration) allowsMove() bool {
	isAboutAllRows := func(change syntax.Change) bool {
		return a.isAboutPartitions(change) || a.tree.Input.Is(change.From, "ORDER", "BY")
	}
	return !slices.ContainsFunc(a.changes, isAboutAllRows) && !a.tree.MovesTablespace &&
		(a.algorithm == "DEFAULT" || a.algorithm == "INPLACE") && (a.lock == "DEFAULT" || a.lock == "NONE")
}

func (a *alteration) isAboutPartitions(change syntax.Change) bool {
	return a.tree.Input.Is(change.From+1, "PARTITION")
}

// changesOnlyKeys reports whether no more than the placement, indexes and unique keys change.
func (a *alteration) changesOnlyKeys() bool {
	changesMore := slices.ContainsFunc(a.changes, func(change syntax.Change) bool { return change.Key == "" })
	return !changesMore && a.to == a.table.Name
}

// hasWorkForNodes reports whether the statement changes more than Shoal's placement and the table's name.
func (a *alteration) hasWorkForNodes() bool { return len(a.changes) > 0 || a.partitioning != "" }

// renamingSQL returns the clause that gives the table its new name, if it gets one.
func (a *alteration) renamingSQL() []string {
	if a.to == a.table.Name {
		return nil
	}
	return []string{"RENAME TO " + a.tree.Input.QuoteTable(a.to)}
}

// optionsSQL returns the ALGORITHM and LOCK clauses, without those of some kinds.
func (a *alteration) optionsSQL(without ...syntax.ChangeKind) []string {
	var clauses []string
	for _, option := range a.options {
		if !slices.Contains(without, option.Kind) {
			clauses = append(clauses, a.tree.Input.Source(option.Span))
		}
	}
	return clauses
}

// sql returns the client's changes, after some other clauses, as a statement about the table itself or a clone of it.
// A clone's foreign keys to the table refer to the clone.
func (a *alteration) sql(name schema.Name, first ...string) string {
	in := a.tree.Input
	editor := tabledef.RenameParents(in, a.tree.Parents, a.to.Database, func(parent schema.Name) schema.Name {
		isSelf := a.fold(parent) == a.fold(a.to) || a.fold(parent) == a.fold(a.table.Name)
		if isSelf && name != a.table.Name {
			return name
		}
		return parent
	})
	clauses := slices.Clone(first)
	for _, change := range a.changes {
		clauses = append(clauses, editor.Span(change.Span))
	}
	return "ALTER TABLE " + in.QuoteTable(name) + " " + strings.Join(clauses, ", ") + " " + a.partitioning
}
