package rowcopy

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/schema"
)

// dirty key says that some rows of a transfer may have changed: the one with a value of its key, those with a
// value of the foreign key via, or without a value any at all.
type dirtyKey struct {
	transfer *Transfer
	via      *key
	value    string
}

type dirtySet map[dirtyKey]struct{}

// maxDirtyKeys bounds the memory for a burst of changes, which are then found by comparing.
const maxDirtyKeys = 200_000

func (set dirtySet) add(c dirtyKey) {
	set[c] = struct{}{}
	if len(set) <= maxDirtyKeys {
		return
	}
	for c := range set {
		if c.value != "" {
			delete(set, c)
			set[dirtyKey{transfer: c.transfer}] = struct{}{}
		}
	}
}

func (set dirtySet) merge(other dirtySet) {
	for c := range other {
		set.add(c)
	}
}

// watch turns the logged changes of one table into dirty keys for a transfer.
type watch struct {
	transfer *Transfer
	// logged is the columns to read from the log.
	logged *key
	// reference is set if the table is an ancestor of the transfer's. InnoDB logs nothing of a cascade.
	reference *schema.ForeignKey
	// via is the start of a foreign key of the transfer's, if the rows that a cascade reaches can be found by it.
	via *key
}

// watchesOf returns the watches of some transfers, by the names of their tables.
func watchesOf(snapshot *schema.Snapshot, transfers []*Transfer) map[schema.Name][]watch {
	watches := map[schema.Name][]watch{}
	for _, t := range transfers {
		name := snapshot.Fold(t.From.Name)
		watches[name] = append(watches[name], watch{transfer: t, logged: t.key})
		// A table comes up again if it is its own ancestor, or one by several ways.
		for lines, i := []lineage{{table: name}}, 0; i < len(lines); i++ {
			for name, parent := range snapshot.Tables {
				for n, reference := range parent.Children {
					cascades := reference.OnDelete != schema.Restrict || reference.OnUpdate != schema.Restrict
					if !cascades || snapshot.Fold(reference.Child) != lines[i].table {
						continue
					}
					next := lineage{name, reference.ParentColumns, reference.Columns}
					if i > 0 {
						next.ours = lines[i].inherited(reference.Columns)
					}
					w := watch{transfer: t, logged: keyOf(parent, reference.ParentColumns), reference: &parent.Children[n]}
					if next.ours != nil && w.logged.isLogged() {
						w.via = keyOf(t.From, next.ours)
					}
					watches[name] = append(watches[name], w)
					if !slices.ContainsFunc(lines[1:], next.equals) {
						lines = append(lines, next)
					}
				}
			}
		}
	}
	return watches
}

// lineage is a table whose cascades reach a transfer's. In the rows that they reach, the transfer's columns ours
// have the values of that table's columns theirs. ours is nil if there are no such columns.
type lineage struct {
	table        schema.Name
	theirs, ours []int
}

func (l lineage) equals(other lineage) bool {
	return l.table == other.table && slices.Equal(l.theirs, other.theirs) && slices.Equal(l.ours, other.ours)
}

// inherited returns the transfer's columns that have the values of some of the table's, if an index begins
// with them. That is how tables which share a shard key are usually tied.
func (l lineage) inherited(columns []int) []int {
	if len(columns) > len(l.ours) || !slices.Equal(columns, l.theirs[:len(columns)]) {
		return nil
	}
	return l.ours[:len(columns)]
}

func (w watch) note(e *replication.RowsEvent, found dirtySet) {
	kind := e.Type()
	if kind == replication.EnumRowsEventTypeUnknown {
		kind = replication.EnumRowsEventTypeUpdate // of part of a JSON document
	}
	if w.reference != nil && (kind == replication.EnumRowsEventTypeInsert ||
		kind == replication.EnumRowsEventTypeDelete && w.reference.OnDelete == schema.Restrict ||
		kind == replication.EnumRowsEventTypeUpdate && w.reference.OnUpdate == schema.Restrict) {
		return
	}
	if !w.canRead(e) {
		found.add(dirtyKey{transfer: w.transfer})
		return
	}
	for i, row := range e.Rows {
		value := w.logged.logged(row)
		// An update has each row before and then after.
		unchanged := kind == replication.EnumRowsEventTypeUpdate && value == w.logged.logged(e.Rows[i^1])
		switch {
		case value == "" || w.reference != nil && unchanged:
		case w.reference != nil && w.via == nil:
			found.add(dirtyKey{transfer: w.transfer})
		default:
			found.add(dirtyKey{w.transfer, w.via, value})
		}
	}
}

func (w watch) canRead(e *replication.RowsEvent) bool {
	lacks := func(skipped []int) bool {
		return slices.ContainsFunc(w.logged.ordinals, func(column int) bool { return slices.Contains(skipped, column) })
	}
	return len(e.Rows) > 0 && slices.Max(w.logged.ordinals) < int(e.ColumnCount) &&
		!slices.ContainsFunc(e.SkippedColumns, lacks)
}
