package rowcopy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Transfer says which rows of one table are copied, from which nodes and to which.
type Transfer struct {
	// From is the table that clients use.
	From *schema.Table
	// AddsUnique says that a duplicate in the copy may be real. Otherwise it is only a collision with a stale copy.
	AddsUnique bool
	// UsesTimeZone says that the nodes must compute the rows' expressions in the client's time zone.
	UsesTimeZone bool

	// sourceSQL is the table expression that the originals are read from.
	sourceSQL string
	to        *schema.Table
	// key tells the originals apart, and copyKey the copies. They differ only in a conversion, and are nil if the rows
	// cannot be told apart.
	key, copyKey *key
	// converter is nil if the copies are like their originals.
	converter *converter
	// parentOf is set if nothing is copied, and the transfer only stands for the parents of a foreign key.
	parentOf *reference
	// formats has the format of the rows, and then that of each global index's entries.
	formats []*rowFormat
	// sources are the nodes that together have each original once.
	sources []int
	// targetGroups has the nodes that get copies. Each group together has each row once, so a broadcast table has a
	// group for each node, and any other table has one group.
	targetGroups [][]int
	// owners is the bucket map by which the copies are placed. If before is set, only the buckets whose
	// owner changes from that are copied, into the very table that clients use.
	owners, before *[schema.Buckets]int
}

// Rebuild returns the transfer of a table into an empty one that has the same columns, and into the
// entries of that one's global indexes.
func Rebuild(snapshot *schema.Snapshot, from, to *schema.Table) *Transfer {
	t := Query(snapshot, Holders(snapshot, from), quote(from.Name), to)
	t.From, t.key, t.UsesTimeZone = from, sharedKey(from, to), from.UsesTimeZone || to.UsesTimeZone
	t.copyKey = t.key
	t.addEntryFormats()
	return t
}

func (t *Transfer) addEntryFormats() {
	for _, index := range t.to.GlobalIndexes {
		entries := formatOf(index.Entries, EntryOperands(t.to, index))
		entries.index, entries.keyParts = index.Name, len(index.Parts)
		t.formats = append(t.formats, entries)
	}
}

// Query returns the transfer of a table expression's rows into an empty table, for [Applier.Fill] only.
func Query(snapshot *schema.Snapshot, sources []int, from string, to *schema.Table) *Transfer {
	t := &Transfer{
		From: to, sourceSQL: from, to: to, formats: []*rowFormat{formatOf(to, columnNames(to))}, sources: sources,
		owners: &snapshot.Owners, UsesTimeZone: to.UsesTimeZone,
	}
	if to.Placement != schema.Broadcast {
		t.targetGroups = [][]int{Holders(snapshot, to)}
		return t
	}
	for node := range snapshot.Nodes {
		t.targetGroups = append(t.targetGroups, []int{node})
	}
	return t
}

// Broadcast returns the transfer of a broadcast table to one more node.
func Broadcast(table *schema.Table, node int) *Transfer {
	t := sameTable(table)
	t.sources, t.targetGroups = []int{schema.BroadcastReader}, [][]int{{node}}
	return t
}

// Buckets returns the transfer of a sharded table's rows from one bucket map to another.
func Buckets(table *schema.Table, before, after *[schema.Buckets]int) *Transfer {
	t := sameTable(table)
	t.before, t.owners = before, after
	var targets []int
	for bucket, owner := range before {
		if owner != after[bucket] {
			t.sources, targets = append(t.sources, owner), append(targets, after[bucket])
		}
	}
	t.sources, t.targetGroups = distinct(t.sources), [][]int{distinct(targets)}
	return t
}

func sameTable(table *schema.Table) *Transfer {
	k := sharedKey(table, table)
	return &Transfer{
		From: table, sourceSQL: quote(table.Name), to: table, key: k, copyKey: k,
		formats: []*rowFormat{formatOf(table, columnNames(table))}, UsesTimeZone: table.UsesTimeZone,
	}
}

// HasKey reports whether the rows have a key that a binary log gives, without which their changes cannot be tracked.
// A TIMESTAMP finds no one row in a time zone that repeats an hour, so the client's settings matter.
func (t *Transfer) HasKey(conns *shards.Conns, client *shards.Settings) bool {
	keys := []*key{t.key, t.copyKey}
	for _, parents := range t.parents() {
		keys = append(keys, parents.key)
	}
	for _, s := range t.entryFormats() {
		keys = append(keys, entryKey(s.table, s.keyParts))
	}
	return !slices.Contains(keys, nil) &&
		(!t.UsesTimeZone || conns.HasFixedOffset(client) || !slices.ContainsFunc(keys, (*key).hasTimestamp))
}

// WatchedNodes returns the nodes on which clients can change the rows, their copies or their verified parents.
func (t *Transfer) WatchedNodes() []int {
	nodes := slices.Clone(t.sources)
	if t.before != nil {
		nodes = append(nodes, t.targets()...)
	}
	for _, parents := range t.parents() {
		nodes = append(nodes, parents.sources...)
	}
	return distinct(nodes)
}

// WatchedTables returns the tables whose changes concern the transfer, without their ancestors.
func (t *Transfer) WatchedTables() []schema.Name {
	names := []schema.Name{t.From.Name}
	for _, parents := range t.parents() {
		names = append(names, parents.From.Name)
	}
	return names
}

// entryFormats returns the formats of the entries that each row makes in the target's global indexes.
func (t *Transfer) entryFormats() []*rowFormat { return t.formats[1:] }

func (t *Transfer) hasEntries() bool { return len(t.entryFormats()) > 0 }

func (t *Transfer) targets() []int { return slices.Concat(t.targetGroups...) }

// written returns the nodes that may get rows or entries.
func (t *Transfer) written(all []int) []int {
	if t.hasEntries() {
		return all
	}
	return t.targets()
}

// selects returns the condition that a row on a node is one of the transfer's, or a copy of one.
func (t *Transfer) selects(node int) string {
	if t.before == nil {
		return "TRUE"
	}
	// In this bucket map the node owns just the buckets that it gives or takes.
	var moving schema.Snapshot
	for bucket, owner := range t.before {
		if next := t.owners[bucket]; owner == next || node != owner && node != next {
			moving.Owners[bucket] = -1
		} else {
			moving.Owners[bucket] = node
		}
	}
	return moving.OwnedSQL(t.to, shardKey(t.to, columnNames(t.to)), node)
}

// share returns about what part of a source's rows are the transfer's.
func (t *Transfer) share(node int) float64 {
	if t.before == nil {
		return 1
	}
	var owned, leaving float64
	for bucket, owner := range t.before {
		if owner == node {
			owned++
			if t.owners[bucket] != node {
				leaving++
			}
		}
	}
	return leaving / owned
}

// side is the originals, the copies or a record of them, as a place to read from.
type side struct {
	table string
	nodes []int
	key   *key
	// checksum is the SQL for a row's CRC.
	checksum string
}

func (t *Transfer) originals() side {
	if t.converter != nil {
		return side{t.sourceSQL, t.sources, t.key, t.converter.ledger.originalChecksum}
	}
	return side{t.sourceSQL, t.sources, t.key, t.formats[0].checksum}
}

func (t *Transfer) copies(nodes []int) side {
	return side{quote(t.to.Name), nodes, t.copyKey, t.formats[0].checksum}
}

// mirrors returns the sides that each have the key and the checksum of every original, as it was when it was copied.
func (t *Transfer) mirrors() (sides []side) {
	if t.converter != nil {
		return []side{t.converter.ledger.side(t.sources)}
	}
	for _, group := range t.targetGroups {
		sides = append(sides, t.copies(group))
	}
	return sides
}

// fromWhere returns the clauses that find the transfer's rows which meet a condition, on a node of a side.
func (t *Transfer) fromWhere(s side, node int, condition string) string {
	return fmt.Sprintf(" FROM %s%s WHERE (%s) AND %s", s.table, s.key.hint(), condition, t.selects(node))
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

// Holders returns nodes that together have each row of a table once.
func Holders(snapshot *schema.Snapshot, table *schema.Table) []int {
	switch table.Placement {
	case schema.Single:
		return []int{schema.SingleOwner}
	case schema.Broadcast:
		return []int{schema.BroadcastReader}
	}
	return firstNodes(len(snapshot.Nodes))
}

func firstNodes(count int) []int {
	nodes := make([]int, count)
	for i := range nodes {
		nodes[i] = i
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
