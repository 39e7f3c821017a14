package rowcopy

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/schema"
)

// dirtyKey names rows of a transfer that may have changed. The value is one of the transfer's key or, if via is set,
// one of that foreign key. Without a value, the transfer is wholly dirty.
type dirtyKey struct {
	transfer *Transfer
	via      *key
	value    string
}

type dirtySet map[dirtyKey]struct{}

// maxDirtyKeys bounds the memory for a burst of changes. Beyond it, their transfers become wholly dirty.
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
	// logged is the columns of table to read from the log.
	table  *schema.Table
	logged *key
	// reference is set if the table is an ancestor of the transfer's table. InnoDB does not log the rows that a cascade
	// changes, so they must be inferred from the ancestor's.
	reference *schema.ForeignKey
	// via is the leading columns of a foreign key of the transfer's table, if they find the rows that a cascade
	// reaches.
	via *key
}

// watchesOf returns the watches of some transfers, by the names of their tables.
func watchesOf(snapshot *schema.Snapshot, transfers []*Transfer) map[schema.Name][]watch {
	watches := map[schema.Name][]watch{}
	for _, t := range transfers {
		name := snapshot.Fold(t.From.Name)
		watches[name] = append(watches[name], watch{transfer: t, table: t.From, logged: t.key})
		watchAncestors(snapshot, t, watches)
	}
	return watches
}

// watchAncestors adds a watch for each foreign key by which a cascade can reach a transfer's table.
func watchAncestors(snapshot *schema.Snapshot, t *Transfer, watches map[schema.Name][]watch) {
	// The list grows. A table recurs if it is its own ancestor, or an ancestor by several paths.
	lines := []lineage{{table: snapshot.Fold(t.From.Name)}}
	for i := 0; i < len(lines); i++ {
		for name, parent := range snapshot.Tables {
			for n, reference := range parent.Children {
				// Shoal carries out the actions of a key that spans nodes, so those are in the child's log.
				cascades := reference.HasAction() && !snapshot.Spans(reference)
				if !cascades || snapshot.Fold(reference.Child) != lines[i].table {
					continue
				}
				next := lineage{name, reference.ParentColumns, reference.Columns}
				if i > 0 {
					next.ours = lines[i].inherited(reference.Columns)
				}
				w := watch{
					transfer: t, table: parent, logged: keyOf(parent, reference.ParentColumns),
					reference: &parent.Children[n],
				}
				if next.ours != nil && w.logged.isLogged() && (!t.UsesTimeZone || !w.logged.hasTimestamp()) {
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

// lineage is an ancestor whose cascades reach a transfer's table. In the rows that they reach, the columns ours have
// the values of the ancestor's columns theirs. ours is nil if no columns do.
type lineage struct {
	table        schema.Name
	theirs, ours []int
}

func (l lineage) equals(other lineage) bool {
	return l.table == other.table && slices.Equal(l.theirs, other.theirs) && slices.Equal(l.ours, other.ours)
}

// inherited returns the transfer's columns that have the values of some of the ancestor's, or nil unless those lead the
// foreign key, so that an index finds them. Tables that share a shard key usually have such keys.
func (l lineage) inherited(columns []int) []int {
	if len(columns) > len(l.ours) || !slices.Equal(columns, l.theirs[:len(columns)]) {
		return nil
	}
	return l.ours[:len(columns)]
}

func (w watch) note(e *replication.RowsEvent, found dirtySet) {
	kind := e.Type()
	if kind == replication.EnumRowsEventTypeUnknown {
		kind = replication.EnumRowsEventTypeUpdate // a partial update of a JSON document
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
	return len(e.Rows) > 0 && hasLayout(e.Table, w.table) && !slices.ContainsFunc(e.SkippedColumns, lacks)
}
