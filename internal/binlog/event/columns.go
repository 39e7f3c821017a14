package event

import "github.com/go-mysql-org/go-mysql/mysql"

// column says how long a logged value is: it has a fixed size, or follows its length.
type column struct{ size, lengthSize uint64 }

var fixedSizes = map[byte]uint64{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_INT24: 3, mysql.MYSQL_TYPE_LONG: 4,
	mysql.MYSQL_TYPE_LONGLONG: 8, mysql.MYSQL_TYPE_YEAR: 1, mysql.MYSQL_TYPE_DATE: 3,
}

// wholeSecondSizes are the sizes of the temporal types without their fractions.
var wholeSecondSizes = map[byte]uint64{
	mysql.MYSQL_TYPE_TIME2: 3, mysql.MYSQL_TYPE_TIMESTAMP2: 4, mysql.MYSQL_TYPE_DATETIME2: 5,
}

func (t TableMap) columns() ([]column, error) {
	_, _, c := t.afterName()
	types := c.Bytes(c.Packed())
	metadata := &Cursor{Rest: c.Bytes(c.Packed())}
	columns := make([]column, len(types))
	for i, kind := range types {
		if columns[i] = readColumn(kind, metadata); columns[i] == (column{}) {
			return nil, ErrMalformed
		}
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return columns, metadata.Err()
}

// readColumn returns the zero column for an unknown type.
func readColumn(kind byte, metadata *Cursor) column {
	switch kind {
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return column{size: metadata.Uint(1)}
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_TIMESTAMP2, mysql.MYSQL_TYPE_DATETIME2:
		return column{size: wholeSecondSizes[kind] + (metadata.Uint(1)+1)/2}
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_JSON, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR:
		return column{lengthSize: metadata.Uint(1)}
	case mysql.MYSQL_TYPE_BIT:
		return column{size: min(metadata.Uint(1), 1) + metadata.Uint(1)}
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		precision, scale := metadata.Uint(1), metadata.Uint(1)
		return column{size: digitsSize(precision-scale) + digitsSize(scale)}
	case mysql.MYSQL_TYPE_VARCHAR:
		return stringOf(metadata.Uint(2))
	case mysql.MYSQL_TYPE_STRING:
		actual, length := metadata.Uint(1), metadata.Uint(1)
		if byte(actual) == mysql.MYSQL_TYPE_ENUM || byte(actual) == mysql.MYSQL_TYPE_SET {
			return column{size: length}
		}
		return stringOf((^actual&0x30)<<4 | length) // two bits of the type hold the length's highest, inverted
	}
	return column{size: fixedSizes[kind]}
}

func stringOf(maxBytes uint64) column {
	if maxBytes > 255 {
		return column{lengthSize: 2}
	}
	return column{lengthSize: 1}
}

// digitsSize returns the bytes that a DECIMAL takes for some digits: four for every nine, and one for every two more.
func digitsSize(digits uint64) uint64 { return digits/9*4 + (digits%9+1)/2 }
