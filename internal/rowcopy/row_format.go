package rowcopy

import (
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// rowFormat is the SQL by which the rows of a table are read, summed up and written.
type rowFormat struct {
	table *schema.Table
	// types are those of the columns that are not generated.
	types []types.Type
	// outputs selects a row's bucket and then its values. checksum is a row's CRC, and insert begins an INSERT.
	outputs, checksum, insert string
	// index names the global index whose entries these are. The first keyParts columns are its key.
	index    string
	keyParts int
}

// formatOf returns the format of rows whose columns have the values of the operands.
func formatOf(table *schema.Table, operands []string) *rowFormat {
	s := &rowFormat{table: table}
	outputs := []string{"0"}
	if table.Placement == schema.Sharded {
		outputs[0] = table.BucketSQL(shardKey(table, operands))
	}
	var names, sums []string
	for i, column := range table.Columns {
		if !column.Generated {
			s.types = append(s.types, column.Type)
			names = append(names, lex.QuoteName(column.Name))
			outputs = append(outputs, column.Type.CopySQL(operands[i]))
		}
		// A stored generated column is not copied but computed again, so it too may come out differently.
		if !column.Virtual {
			sums = append(sums, "IFNULL(CRC32("+column.Type.DistinctSQL(operands[i])+"), -1)")
		}
	}
	s.outputs = strings.Join(outputs, ", ")
	s.checksum = "CRC32(CONCAT_WS(',', " + strings.Join(append(sums, "0"), ", ") + "))"
	s.insert = "INSERT INTO " + quote(table.Name) + " (" + strings.Join(names, ", ") + ") VALUES "
	return s
}

// width returns the number of outputs.
func (s *rowFormat) width() int { return 1 + len(s.types) }

// everyNode stands for the nodes that get a row of a broadcast table.
const everyNode = -1

// node returns where a row belongs, given its outputs.
func (s *rowFormat) node(owners *[schema.Buckets]int, fields shards.Row) (int, error) {
	switch s.table.Placement {
	case schema.Sharded:
		var bucket uint64
		err := fields.Scan(&bucket)
		return owners[bucket%schema.Buckets], err
	case schema.Broadcast:
		return everyNode, nil
	}
	return schema.SingleOwner, nil
}

// hasNoEntry reports whether the outputs are those of an entry with a NULL in its key, which is not stored.
func (s *rowFormat) hasNoEntry(fields shards.Row) bool {
	for _, field := range fields[1 : 1+s.keyParts] {
		if field == nil {
			return true
		}
	}
	return false
}

// values returns a row for a VALUES list, given its outputs.
func (s *rowFormat) values(fields shards.Row, instants bool) (sql []byte, err error) {
	size := 2
	for _, field := range fields[1:s.width()] {
		size += len(field) + len("_binary'',")
	}
	sql = append(make([]byte, 0, size), '(')
	for i, columnType := range s.types {
		if i > 0 {
			sql = append(sql, ',')
		}
		if fields[1+i] == nil {
			sql = append(sql, "NULL"...)
			continue
		}
		if instants && columnType.Kind == types.Timestamp {
			sql = append(sql, types.InstantSQL(fields[1+i])...)
			continue
		}
		sql, err = columnType.AppendCopied(sql, fields[1+i])
		if err != nil {
			return nil, err
		}
	}
	return append(sql, ')'), nil
}

// summary is the count and the checksum of some rows. It does not depend on their order.
type summary struct{ rows, checksum uint64 }

func (sum *summary) add(other summary) {
	sum.rows += other.rows
	sum.checksum += other.checksum
}

// summarySQL returns the start of a query for a summary. Its sum wraps around as a uint64 does.
func summarySQL(checksum string) string {
	return "SELECT COUNT(*), SUM(" + checksum + ") % 18446744073709551616"
}

// part returns the node and the values of a row, given its outputs.
func (s *rowFormat) part(owners *[schema.Buckets]int, fields shards.Row, instants bool) (p part, err error) {
	if s.hasNoEntry(fields) {
		return part{}, nil
	}
	p.node, err = s.node(owners, fields)
	if err != nil {
		return part{}, err
	}
	p.values, err = s.values(fields, instants)
	return p, err
}
