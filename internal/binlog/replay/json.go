package replay

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/types"
)

// The types of the values in MySQL's binary form of JSON.
const (
	smallObject = iota
	largeObject
	smallArray
	largeArray
	constant
	int16Value
	uint16Value
	int32Value
	uint32Value
	int64Value
	uint64Value
	doubleValue
	stringValue
	opaqueValue = 15
)

// maxDepth is the most levels that MySQL allows a document.
const maxDepth = 100

// documentLiteral returns SQL that builds a document. Its text would not tell a DECIMAL from a DOUBLE, or a date from a
// string.
func documentLiteral(field []byte) (string, error) {
	if len(field) == 0 {
		field = []byte{constant, 0} // an empty field is JSON's null
	}
	d := document{budget: len(field)}
	d.sql.WriteString("JSON_EXTRACT(JSON_ARRAY(") // this keeps a lone string from being parsed
	err := d.value(field[0], field[1:], 0)
	return d.sql.String() + "), '$[0]')", err
}

type document struct {
	sql strings.Builder
	// budget is how many more values and bytes of text there can be, unless some offsets point to the same place.
	budget int
}

func (d *document) value(kind byte, data []byte, depth int) (err error) {
	if d.budget--; d.budget < 0 || depth > maxDepth {
		return errMalformed
	}
	if kind <= largeArray {
		return d.container(kind, data, depth)
	}
	c := &event.Cursor{Rest: data}
	sql, err := scalarSQL(kind, c)
	if kind >= stringValue {
		d.budget -= len(data) - len(c.Rest) - 1
	}
	if c.Err() != nil {
		return errMalformed
	}
	d.sql.WriteString(sql)
	return err
}

// container writes an object or an array. It has a count and a size, an entry for each key, and one for each value. An
// entry has an offset from the container's start, or else the value itself if that fits.
func (d *document) container(kind byte, data []byte, depth int) error {
	width, isObject := uint64(2)<<(kind&1), kind <= largeObject
	at := func(offset uint64) []byte { return data[min(offset, uint64(len(data))):] }
	keys := &event.Cursor{Rest: data}
	count := keys.Uint(width)
	keys.Uint(width)
	values := &event.Cursor{Rest: keys.Rest}
	if isObject {
		values.Bytes(count * (width + 2))
		d.sql.WriteString("JSON_OBJECT(")
	} else {
		d.sql.WriteString("JSON_ARRAY(")
	}
	for i := range count {
		if i > 0 {
			d.sql.WriteByte(',')
		}
		if isObject {
			key := event.Cursor{Rest: at(keys.Uint(width))}
			name := key.Bytes(keys.Uint(2))
			if d.budget -= len(name); key.Err() != nil {
				return errMalformed
			}
			d.sql.WriteString(types.TextSQL(string(name)) + ",")
		}
		kind, entry := byte(values.Uint(1)), values.Bytes(width)
		isInline := constant <= kind && kind <= uint16Value || width == 4 && (kind == int32Value || kind == uint32Value)
		if values.Err() != nil {
			return errMalformed
		}
		if !isInline {
			entry = at(mysql.FixedLengthInt(entry))
		}
		if err := d.value(kind, entry, depth+1); err != nil {
			return err
		}
	}
	d.sql.WriteByte(')')
	if keys.Err() != nil {
		return errMalformed
	}
	return nil
}

func scalarSQL(kind byte, c *event.Cursor) (string, error) {
	switch kind {
	case constant:
		if n, words := c.Uint(1), []string{"null", "true", "false"}; n < uint64(len(words)) {
			return "CAST(_utf8mb4'" + words[n] + "' AS JSON)", nil
		}
	case int16Value, int32Value, int64Value:
		return "CAST(" + strconv.FormatInt(signed(c.Bytes(integerSize(kind))), 10) + " AS SIGNED)", nil
	case uint16Value, uint32Value, uint64Value:
		return "CAST(" + strconv.FormatUint(c.Uint(integerSize(kind)), 10) + " AS UNSIGNED)", nil
	case doubleValue:
		return doubleLiteral(math.Float64frombits(c.Uint(8)))
	case stringValue:
		return types.TextSQL(string(withLength(c))), nil
	case opaqueValue:
		return opaqueSQL(byte(c.Uint(1)), withLength(c))
	}
	return "", errMalformed
}

func integerSize(kind byte) uint64 { return 2 << ((kind - int16Value) / 2) }

// withLength reads bytes that follow their number.
func withLength(c *event.Cursor) []byte {
	length, size := binary.Uvarint(c.Rest)
	if size <= 0 {
		return c.Bytes(math.MaxUint64)
	}
	c.Bytes(uint64(size))
	return c.Bytes(length)
}

// opaqueSQL is for a value that has the type of a column.
func opaqueSQL(columnType byte, data []byte) (string, error) {
	c := event.Cursor{Rest: data}
	var kind, text string
	var err error
	switch columnType {
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		precision, scale := int(c.Uint(1)), int(c.Uint(1))
		kind = "DECIMAL"
		text, err = decimalText(c.Rest, precision, scale)
	case mysql.MYSQL_TYPE_DATE:
		kind, text = "DATE", dateText(int64(c.Uint(8)))
	case mysql.MYSQL_TYPE_TIME:
		kind, text = "TIME", timeText(int64(c.Uint(8)))
	case mysql.MYSQL_TYPE_DATETIME:
		kind, text = "DATETIME", dateTimeText(int64(c.Uint(8)))
	case mysql.MYSQL_TYPE_TIMESTAMP:
		kind, text = "TIMESTAMP", dateTimeText(int64(c.Uint(8)))
	case mysql.MYSQL_TYPE_VARCHAR:
		text = exactjson.Varbinary + base64.StdEncoding.EncodeToString(data)
	default:
		kind = "BLOB or BIT"
	}
	if err != nil || c.Err() != nil {
		return "", errMalformed
	}
	return exactjson.ScalarLiteral(kind, text)
}
