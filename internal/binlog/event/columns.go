package event

import "github.com/go-mysql-org/go-mysql/mysql"

// Column is what a table map says of a column.
type Column struct {
	// Type is one of the MYSQL_TYPE constants.
	Type byte
	// Length is a string's most bytes, a DECIMAL's digits or a BIT's bits. Scale counts the digits after the point.
	Length, Scale uint64
	// A logged value has a fixed Size, or follows its length.
	Size, lengthSize uint64
}

var fixedSizes = map[byte]uint64{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_INT24: 3, mysql.MYSQL_TYPE_LONG: 4,
	mysql.MYSQL_TYPE_LONGLONG: 8, mysql.MYSQL_TYPE_YEAR: 1, mysql.MYSQL_TYPE_DATE: 3,
}

// wholeSecondSizes are the sizes of the temporal types without their fractions.
var wholeSecondSizes = map[byte]uint64{
	mysql.MYSQL_TYPE_TIME2: 3, mysql.MYSQL_TYPE_TIMESTAMP2: 4, mysql.MYSQL_TYPE_DATETIME2: 5,
}

func (t TableMap) columns() ([]Column, error) {
	_, _, c := t.afterName()
	types := c.Bytes(c.Packed())
	metadata := &Cursor{Rest: c.Bytes(c.Packed())}
	columns := make([]Column, len(types))
	for i, kind := range types {
		if columns[i] = readColumn(kind, metadata); columns[i].Size+columns[i].lengthSize == 0 {
			return nil, ErrMalformed
		}
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return columns, metadata.Err()
}

// readColumn returns a column without a size for an unknown type.
func readColumn(kind byte, metadata *Cursor) Column {
	c := Column{Type: kind, Size: fixedSizes[kind]}
	switch kind {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		c.Size = metadata.Uint(1)
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_TIMESTAMP2, mysql.MYSQL_TYPE_DATETIME2:
		c.Scale = metadata.Uint(1)
		c.Size = wholeSecondSizes[kind] + (c.Scale+1)/2
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR:
		c.lengthSize = metadata.Uint(1)
	case mysql.MYSQL_TYPE_BIT:
		c.Length = metadata.Uint(1) + 8*metadata.Uint(1)
		c.Size = (c.Length + 7) / 8
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		c.Length, c.Scale = metadata.Uint(1), metadata.Uint(1)
		c.Size = DigitsSize(c.Length-c.Scale) + DigitsSize(c.Scale)
	case mysql.MYSQL_TYPE_VARCHAR:
		return stringOf(kind, metadata.Uint(2))
	case mysql.MYSQL_TYPE_STRING:
		actual, length := metadata.Uint(1), metadata.Uint(1)
		if byte(actual) == mysql.MYSQL_TYPE_ENUM || byte(actual) == mysql.MYSQL_TYPE_SET {
			return Column{Type: byte(actual), Size: length}
		}
		return stringOf(kind, (^actual&0x30)<<4|length) // two bits of the type hold the length's highest, inverted
	}
	return c
}

func stringOf(kind byte, maxBytes uint64) Column {
	if maxBytes > 255 {
		return Column{Type: kind, Length: maxBytes, lengthSize: 2}
	}
	return Column{Type: kind, Length: maxBytes, lengthSize: 1}
}

// DigitsSize returns the bytes that a DECIMAL takes for some digits: four for every nine, and one for every two more.
func DigitsSize(digits uint64) uint64 { return digits/9*4 + (digits%9+1)/2 }
