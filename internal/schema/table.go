package schema

import (
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
)

// Placement says which nodes hold a table's rows.
type Placement uint8

// The placements.
const (
	Single    Placement = iota // all rows on [SingleOwner]
	Sharded                    // each row on the owner of its key's bucket
	Broadcast                  // all rows on every node
)

func (p Placement) String() string { return [...]string{"single", "sharded", "broadcast"}[p] }

// Table is a base table or a view.
type Table struct {
	Name
	// Closed says that an unfinished job may have left the table half changed, so the other fields may be wrong. A
	// statement that locks the table waits for a snapshot in which it is not closed.
	Closed    bool
	Placement Placement
	Columns   []Column
	// ShardKey lists the ordinals of a sharded table's key columns.
	ShardKey []int
	// Partitions is the number in the table's PARTITIONS clause, or 0. It is only echoed back.
	Partitions int
	// Indexes has the primary key first, if there is one.
	Indexes []Index
	// UniqueKeys has the primary key and every unique key. They are in the order in which MySQL looks for duplicates,
	// unless the table is single and has no IndexOrder.
	UniqueKeys []UniqueKey
	// Parents has the table's own foreign keys, and Children those that refer to it.
	Parents, Children []ForeignKey
	// IndexOrder is set if the table has either. It lists the indexes in the order in which InnoDB writes them, and so
	// checks their foreign keys.
	IndexOrder []OrderedIndex
	// Unversioned says that the storage engine is not InnoDB, so a snapshot does not cover the rows.
	Unversioned bool
	// HasTriggers says that the home node fires triggers of the table, and GuardedTriggers that Shoal must.
	HasTriggers, GuardedTriggers bool
	// Opaque names a type or collation in the table whose values Shoal cannot compare. It can be set only for a single
	// table.
	Opaque string
	// UsesTimeZone says that a generated column, a key part or a CHECK constraint may depend on the time zone.
	UsesTimeZone bool
	// ComputedIndexes has the indexes that store values which are in no row and may depend on the time zone.
	ComputedIndexes []ComputedIndex
	// GlobalIndexes has one entry for each unique key of a sharded table that lacks part of the shard key.
	GlobalIndexes []GlobalIndex
	// Rows is the row count across the cluster when the table was last measured, or -1.
	Rows int64
	// View is the SELECT of a view as the metadata store prints it, with qualified names. It is empty for a base table.
	View string
	// ViewBroken says that the metadata store cannot open the view. View then serves only to tell which tables it
	// names.
	ViewBroken bool
	// ViewCollation is that of a view's string literals.
	ViewCollation types.Collation
	// ViewStored is ALGORITHM = TEMPTABLE.
	ViewStored bool
	// ViewDefiner is the node's account that a view with SQL SECURITY DEFINER runs as, as user@host. It is empty for
	// any other.
	ViewDefiner string
	// ViewChecked is WITH CHECK OPTION, and ViewCascades says that it is not LOCAL.
	ViewChecked, ViewCascades bool
}

// Column returns the ordinal of the named column, or -1.
func (t *Table) Column(name string) int {
	for i := range t.Columns {
		if strings.EqualFold(t.Columns[i].Name, name) {
			return i
		}
	}
	return -1
}

// Column is one column of a table.
type Column struct {
	Name          string
	Type          types.Type
	NotNull       bool
	Invisible     bool
	AutoIncrement bool
	Generated     bool
	// UsesTimeZone marks a generated column whose value may depend on the time zone.
	UsesTimeZone bool
	// Virtual marks a generated column that is not stored.
	Virtual bool
	// Large marks the TEXT and BLOB types.
	Large bool
	// Unsigned and Bits give the range of a number; Bits is 0 for all but the integer types.
	Unsigned bool
	Bits     uint8
	// DefaultExpression is the text of a default that is computed for each row, or empty.
	DefaultExpression string
	// DefaultsToNull marks a column that can be NULL and has no other default.
	DefaultsToNull bool
	// OnUpdateNow marks ON UPDATE CURRENT_TIMESTAMP.
	OnUpdateNow bool
	Stats       ColumnStats
}

// Index is a B-tree index that every node has on its own rows.
type Index struct {
	Name string
	// Columns lists the leading key parts that are whole columns.
	Columns []int
	// Unique says that Columns is unique on each node.
	Unique bool
}

// ComputedIndex is an index on a virtual column or an expression.
type ComputedIndex struct {
	Name string
	// Parts ends with the last such part.
	Parts []KeyPart
	// Searchable is false for an invisible or multi-valued index, in which no query can look up a key.
	Searchable bool
}

// UniqueKey is a primary or unique key.
type UniqueKey struct {
	Name  string
	Parts []KeyPart
}

// GlobalIndex enforces a primary or unique key across the nodes.
type GlobalIndex struct {
	// Name is that of the key.
	Name  string
	Parts []KeyPart
	// Entries is a table in the catalog's database, with an entry for each row whose key has no NULL part. Its columns
	// k0, k1 and so on hold the key, and s0, s1 and so on hold the row's shard key.
	Entries *Table
}

// KeyPart is one part of a key.
type KeyPart struct {
	// Column is -1 for an expression.
	Column int
	// Prefix is the number of leading characters that count, or 0 for all.
	Prefix     int
	Expression string
}
