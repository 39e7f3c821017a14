// Package rowcopy copies rows between nodes while clients go on changing them.
//
// A [Flow] says which rows of a table go where. A [Mirror] copies its flows in key order, learns from the
// binary logs which keys have changed meanwhile, and reads those rows again: no value is taken from a log.
// It keeps no state but the copies themselves, so a new mirror can go on where another stopped.
//
// The package neither changes the catalog nor holds up clients; package ddl does both around it.
package rowcopy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Flow is the way of one table's rows from the nodes that have them to those that get copies.
type Flow struct {
	// From is the table that clients use.
	From *schema.Table
	// Doubtful says that the rows may break a unique key of the copy, rather than only seem to for a while.
	Doubtful bool

	source string
	to     *schema.Table
	// key is nil if the rows cannot be told apart.
	key *key
	// shapes has that of the copy's rows, and then those of the entries that are made from them.
	shapes []*shape
	// sources together have each row once, and so does each group of targets.
	sources []int
	groups  [][]int
	// owners is the bucket map by which the copies are placed. If before is set, only the buckets whose
	// owner changes from that are copied, into the very table that clients use.
	owners, before *[schema.Buckets]int
}

// Rebuild returns the flow of a table into an empty one that has the same columns, and into the
// entries of that one's global indexes.
func Rebuild(snapshot *schema.Snapshot, from, to *schema.Table) *Flow {
	f := Query(snapshot, holders(snapshot, from), quote(from.Name), to)
	f.From, f.key = from, sharedKey(from, to)
	for _, index := range to.GlobalIndexes {
		entries := shapeOf(index.Entries, EntryOperands(to, index))
		entries.index, entries.keyParts = index.Name, len(index.Parts)
		f.shapes = append(f.shapes, entries)
	}
	return f
}

// Query returns the flow of a table expression's rows into an empty table. It can only be filled.
func Query(snapshot *schema.Snapshot, sources []int, from string, to *schema.Table) *Flow {
	f := &Flow{
		From: to, source: from, to: to, shapes: []*shape{shapeOf(to, columnNames(to))}, sources: sources,
		owners: &snapshot.Owners,
	}
	f.groups = [][]int{holders(snapshot, to)}
	if to.Placement == schema.Broadcast {
		for node := 1; node < len(snapshot.Nodes); node++ {
			f.groups = append(f.groups, []int{node})
		}
	}
	return f
}

// Broadcast returns the flow of a broadcast table to one more node.
func Broadcast(table *schema.Table, node int) *Flow {
	f := within(table)
	f.sources, f.groups = []int{schema.BroadcastReader}, [][]int{{node}}
	return f
}

// Buckets returns the flow of a sharded table's rows from one bucket map to another.
func Buckets(table *schema.Table, before, after *[schema.Buckets]int) *Flow {
	f := within(table)
	f.before, f.owners = before, after
	var targets []int
	for bucket, owner := range before {
		if owner != after[bucket] {
			f.sources, targets = append(f.sources, owner), append(targets, after[bucket])
		}
	}
	f.sources, f.groups = distinct(f.sources), [][]int{distinct(targets)}
	return f
}

func within(table *schema.Table) *Flow {
	return &Flow{
		From: table, source: quote(table.Name), to: table, key: sharedKey(table, table),
		shapes: []*shape{shapeOf(table, columnNames(table))},
	}
}

// HasKey reports whether the flow can follow changes, which takes a key to tell the rows by.
func (f *Flow) HasKey() bool { return f.key != nil }

// Followed returns the nodes on which clients can change the rows or their copies.
func (f *Flow) Followed() []int {
	if f.before == nil {
		return f.sources
	}
	return distinct(slices.Concat(f.sources, f.targets()))
}

func (f *Flow) targets() []int { return slices.Concat(f.groups...) }

// written returns those of all nodes that may get rows or entries.
func (f *Flow) written(all []int) []int {
	if len(f.shapes) > 1 {
		return all
	}
	return f.targets()
}

// selects returns the condition that a row on a node is one of the flow's, or a copy of one.
func (f *Flow) selects(node int) string {
	if f.before == nil {
		return "TRUE"
	}
	var moving schema.Snapshot
	for bucket, owner := range f.before {
		if next := f.owners[bucket]; owner == next || node != owner && node != next {
			moving.Owners[bucket] = -1
		} else {
			moving.Owners[bucket] = node
		}
	}
	return moving.OwnedSQL(f.to, shardKey(f.to, columnNames(f.to)), node)
}

// share returns about what part of a source's rows are the flow's.
func (f *Flow) share(node int) float64 {
	if f.before == nil {
		return 1
	}
	var owned, leaving float64
	for bucket, owner := range f.before {
		if owner == node {
			owned++
			if f.owners[bucket] != node {
				leaving++
			}
		}
	}
	return leaving / owned
}

// end is the originals or the copies, as a place to read from.
type end struct {
	table string
	nodes []int
}

func (f *Flow) originals() end { return end{f.source, f.sources} }

func (f *Flow) copies(nodes []int) end { return end{quote(f.to.Name), nodes} }

// from returns the clauses that find the flow's rows which meet a condition, on one of an end's nodes.
func (f *Flow) from(e end, node int, condition string) string {
	return fmt.Sprintf(" FROM %s%s WHERE (%s) AND %s", e.table, f.key.hint(), condition, f.selects(node))
}

// EntryOperands returns the SQL for each column of a global index's entries, given a row of its table.
func EntryOperands(table *schema.Table, index schema.GlobalIndex) []string {
	var operands []string
	for _, part := range index.Parts {
		operand := "(" + part.Expression + ")"
		if part.Column >= 0 {
			operand = lex.QuoteName(table.Columns[part.Column].Name)
		}
		if part.Prefix > 0 {
			operand = fmt.Sprintf("LEFT(%s, %d)", operand, part.Prefix)
		}
		operands = append(operands, operand)
	}
	return append(operands, shardKey(table, columnNames(table))...)
}

// HasEntry returns the condition that a row has an entry in a global index.
func HasEntry(table *schema.Table, index schema.GlobalIndex) string {
	return strings.Join(EntryOperands(table, index)[:len(index.Parts)], " IS NOT NULL AND ") + " IS NOT NULL"
}

func holders(snapshot *schema.Snapshot, table *schema.Table) []int {
	nodes := []int{schema.SingleOwner}
	for node := 1; node < len(snapshot.Nodes) && table.Placement == schema.Sharded; node++ {
		nodes = append(nodes, node)
	}
	return nodes
}

func columnNames(table *schema.Table) []string {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = lex.QuoteName(column.Name)
	}
	return names
}

func shardKey(table *schema.Table, operands []string) []string { return pick(operands, table.ShardKey) }

func pick[T any](items []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = items[place]
	}
	return picked
}

func distinct(nodes []int) []int {
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func quote(name schema.Name) string {
	return lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
}
