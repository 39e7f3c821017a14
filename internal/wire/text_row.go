package wire

import (
	"errors"
	"io"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// RowConverter turns binary rows into text rows. Its numbers and fractions are exact, but not padded
// as MySQL would pad them.
type RowConverter struct {
	// fields has each column's type, and room for its value.
	fields    []Parameter
	row, text []byte
}

// ReadColumns reads a list of column definitions, to which the rows that follow conform.
func (c *RowConverter) ReadColumns(n *Node) error {
	c.fields = c.fields[:0]
	for {
		packet, err := n.ReadItem()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		_, tail, ok := splitColumn(packet)
		if !ok {
			return ErrMalformed
		}
		c.fields = append(c.fields, Parameter{Type: tail.Type, Unsigned: tail.Flags&mysql.UNSIGNED_FLAG != 0})
	}
}

// Convert returns the text form of a row, which is valid until the next call.
func (c *RowConverter) Convert(payload []byte) ([]byte, error) {
	r := reader{rest: payload}
	r.fixed(1)
	nulls := r.bytes(uint64(len(c.fields)+unusedNullBits+7) / 8)
	row := c.row[:0]
	for i := 0; i < len(c.fields) && !r.short; i++ {
		field := c.fields[i]
		if bit := i + unusedNullBits; nulls[bit/8]>>(bit%8)&1 != 0 {
			row = AppendNull(row)
			continue
		}
		field.Data = r.value(field.Type)
		if !r.short {
			row = AppendField(row, c.format(&field))
		}
	}
	c.row = Trimmed(row)
	return row, r.err()
}

func (c *RowConverter) format(field *Parameter) []byte {
	switch field.Type {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		c.text = strconv.AppendFloat(c.text[:0], field.Float(), 'g', -1, 64)
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP, mysql.MYSQL_TYPE_TIME:
		c.text = field.AppendTemporal(c.text[:0])
	default:
		if fixedWidth(field.Type) == 0 {
			return field.Data
		}
		if field.Unsigned {
			c.text = strconv.AppendUint(c.text[:0], uint64(field.Int()), 10)
		} else {
			c.text = strconv.AppendInt(c.text[:0], field.Int(), 10)
		}
	}
	return c.text
}
