package schema

import (
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
)

// BucketSQL returns the expression with which a node computes [Table.Bucket]. keyColumns are SQL
// operands of the key columns' own types.
func (t *Table) BucketSQL(keyColumns []string) string {
	parts := make([]string, len(t.ShardKey))
	for i, column := range t.ShardKey {
		parts[i] = "IFNULL(" + hashedSQL(t.Columns[column].Type, keyColumns[i]) + ", X'30')"
	}
	return fmt.Sprintf("(CRC32(CONCAT(%s)) %% %d)", strings.Join(parts, ", X'00', "), Buckets)
}

// hashedSQL yields only binary strings, so that no setting of the connection changes them.
func hashedSQL(t types.Type, operand string) string {
	number := operand + " + 0" // drops ZEROFILL's padding, and reads dates and times as digits
	switch t.Kind {
	case types.String, types.Enum:
		hash := textHashes[t.Collation.Name()]
		text := "CAST(" + operand + " AS BINARY)"
		if hash.weights != "" {
			text = "WEIGHT_STRING(" + operand + " COLLATE " + hash.weights + ")"
		}
		return trimSQL(text, hash.space)
	case types.Date:
		number = operand + " * 1000000"
	case types.Timestamp:
		number = "UNIX_TIMESTAMP(" + operand + ")"
	}
	text := "CAST(" + number + " AS BINARY)"
	if t.Scale > 0 {
		return trimSQL(trimSQL(text, "0"), ".")
	}
	return text
}

func trimSQL(text, suffix string) string {
	if suffix == "" {
		return text
	}
	return fmt.Sprintf("TRIM(TRAILING X'%X' FROM %s)", suffix, text)
}

// OwnedSQL returns a predicate that holds for the rows of t whose bucket belongs to node.
func (s *Snapshot) OwnedSQL(t *Table, keyColumns []string, node int) string {
	// INTERVAL counts the edges up to the bucket, and ownership flips at each edge.
	var edges strings.Builder
	owned := false
	for bucket, owner := range s.Owners {
		if owned != (owner == node) {
			owned = !owned
			fmt.Fprintf(&edges, ", %d", bucket)
		}
	}
	if edges.Len() == 0 {
		return "FALSE"
	}
	return "(INTERVAL(" + t.BucketSQL(keyColumns) + edges.String() + ") % 2 = 1)"
}
