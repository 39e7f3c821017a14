package rowcopy

import (
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// shape is how the rows of a table are read, summed up and written.
type shape struct {
	table    *schema.Table
	carriers []carrier
	// outputs gives a row's bucket, and then what the carriers take.
	outputs, checksum, insert string
	// index names the global index whose entries these are. The first keyParts columns are its key.
	index    string
	keyParts int
}

// shapeOf returns the shape of rows whose columns have the values of the operands.
func shapeOf(table *schema.Table, operands []string) *shape {
	s := &shape{table: table}
	outputs := []string{"0"}
	if table.Placement == schema.Sharded {
		outputs[0] = table.BucketSQL(shardKey(table, operands))
	}
	var names, prints []string
	for i, column := range table.Columns {
		if !column.Generated {
			c := carrierOf(&table.Columns[i], operands[i])
			s.carriers, names = append(s.carriers, c), append(names, lex.QuoteName(column.Name))
			outputs, prints = append(outputs, c.output), append(prints, "IFNULL(CRC32("+c.print+"), -1)")
		}
	}
	s.outputs, s.checksum = strings.Join(outputs, ", "),
		"CRC32(CONCAT_WS(',', "+strings.Join(append(prints, "0"), ", ")+"))"
	s.insert = "INSERT INTO " + quote(table.Name) + " (" + strings.Join(names, ", ") + ") VALUES "
	return s
}

// width returns the number of outputs.
func (s *shape) width() int { return 1 + len(s.carriers) }

// everyNode stands for the nodes that get a row of a broadcast table.
const everyNode = -1

// node returns where a row belongs, given its outputs.
func (s *shape) node(owners *[schema.Buckets]int, fields [][]byte) int {
	switch s.table.Placement {
	case schema.Sharded:
		return owners[number(fields[0])%schema.Buckets]
	case schema.Broadcast:
		return everyNode
	}
	return schema.SingleOwner
}

// isVoid reports whether the outputs are those of a row that has no entry.
func (s *shape) isVoid(fields [][]byte) bool {
	for _, field := range fields[1 : 1+s.keyParts] {
		if field == nil {
			return true
		}
	}
	return false
}

// values returns a row for a VALUES list, given its outputs.
func (s *shape) values(fields [][]byte) (sql []byte, err error) {
	size := 2
	for _, field := range fields[1:s.width()] {
		size += len(field) + len("_binary'',")
	}
	sql = append(make([]byte, 0, size), '(')
	for i, c := range s.carriers {
		if i > 0 {
			sql = append(sql, ',')
		}
		if field := fields[1+i]; field == nil {
			sql = append(sql, "NULL"...)
		} else if sql, err = c.appendSQL(sql, field); err != nil {
			return nil, err
		}
	}
	return append(sql, ')'), nil
}

// tally sums up rows in a way that does not depend on their order.
type tally struct{ rows, checksum uint64 }

func (t *tally) add(other tally) { t.rows, t.checksum = t.rows+other.rows, t.checksum+other.checksum }

// tallySQL returns the start of a query for a tally. The sum wraps as the tally's does.
func (s *shape) tallySQL() string {
	return "SELECT COUNT(*), SUM(" + s.checksum + ") % 18446744073709551616"
}

func number(field []byte) uint64 {
	n, _ := strconv.ParseUint(string(field), 10, 64)
	return n
}
