package replay

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

func checkColumns(table *schema.Table, logged []event.Column) error {
	if len(logged) != len(table.Columns) {
		return sqlerr.Unsupported("BINLOG with rows of %d columns for %s, which has %d",
			len(logged), table.Name, len(table.Columns))
	}
	for i := range logged {
		if column := &table.Columns[i]; !hasType(column, logged[i]) {
			return sqlerr.Unsupported("BINLOG with rows in which the column %s of %s has another type",
				column.Name, table.Name)
		}
	}
	return nil
}

// hasType reports whether a column can take every value of a logged type as it is.
func hasType(column *schema.Column, logged event.Column) bool {
	switch t := column.Type; logged.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG,
		mysql.MYSQL_TYPE_LONGLONG:
		return (t.Kind == types.Int || t.Kind == types.Uint) && uint64(column.Bits) == 8*logged.Size
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		return t.Kind == types.Numeric && uint64(t.Length) == logged.Length && uint64(t.Scale) == logged.Scale
	case mysql.MYSQL_TYPE_BIT:
		return t.Kind == types.Bit && uint64(t.Length) == logged.Length
	case mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_STRING:
		return t.Kind == types.String && !column.Large &&
			uint64(t.Length)*uint64(t.Collation.MaxBytes()) == logged.Length
	case mysql.MYSQL_TYPE_BLOB:
		return t.Kind == types.String && column.Large
	default:
		return t.Kind == kinds[logged.Type] && (!t.Kind.IsTemporal() || uint64(t.Scale) == logged.Scale)
	}
}

var kinds = map[byte]types.Kind{
	mysql.MYSQL_TYPE_YEAR: types.Year, mysql.MYSQL_TYPE_FLOAT: types.Float, mysql.MYSQL_TYPE_DOUBLE: types.Double,
	mysql.MYSQL_TYPE_DATE: types.Date, mysql.MYSQL_TYPE_TIME2: types.Time, mysql.MYSQL_TYPE_DATETIME2: types.DateTime,
	mysql.MYSQL_TYPE_TIMESTAMP2: types.Timestamp, mysql.MYSQL_TYPE_ENUM: types.Enum, mysql.MYSQL_TYPE_SET: types.Set,
	mysql.MYSQL_TYPE_JSON: types.JSON, mysql.MYSQL_TYPE_GEOMETRY: types.Geometry,
}

// literal returns the SQL for a logged field, which is nil for NULL.
func literal(column *schema.Column, logged event.Column, field []byte) (string, error) {
	if field == nil {
		return "NULL", nil
	}
	switch t := column.Type; t.Kind {
	case types.Int, types.Uint:
		if column.Unsigned {
			return strconv.FormatUint(mysql.FixedLengthInt(field), 10), nil
		}
		return strconv.FormatInt(signed(field), 10), nil
	case types.Year:
		if field[0] == 0 {
			return "0", nil
		}
		return strconv.Itoa(1900 + int(field[0])), nil
	case types.Bit:
		return strconv.FormatUint(mysql.BFixedLengthInt(field), 10), nil
	case types.Enum, types.Set:
		return memberLiteral(column, mysql.FixedLengthInt(field))
	case types.Float:
		return doubleLiteral(float64(math.Float32frombits(uint32(mysql.FixedLengthInt(field)))))
	case types.Double:
		return doubleLiteral(math.Float64frombits(mysql.FixedLengthInt(field)))
	case types.Numeric:
		return decimalText(field, int(logged.Length), int(logged.Scale))
	case types.Date, types.DateTime, types.Timestamp, types.Time:
		return temporalLiteral(t.Kind, field), nil
	case types.JSON:
		return documentLiteral(field)
	}
	if logged.Type == mysql.MYSQL_TYPE_STRING && column.Type.Collation == types.Binary {
		// The log leaves out the zero bytes at the end of a BINARY.
		field = slices.Concat(field, make([]byte, max(int(logged.Length)-len(field), 0)))
	}
	// A column takes a binary string to be in its own character set.
	return fmt.Sprintf("_binary X'%X'", field), nil
}

// signed reads a little-endian integer of up to eight bytes.
func signed(field []byte) int64 {
	unused := 64 - 8*len(field)
	return int64(mysql.FixedLengthInt(field)) << unused >> unused
}

func doubleLiteral(value float64) (string, error) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "", errMalformed
	}
	return strconv.FormatFloat(value, 'e', -1, 64), nil
}

// memberLiteral takes the number of an ENUM's member, or the bits of a SET's.
func memberLiteral(column *schema.Column, n uint64) (string, error) {
	members, isEnum := *column.Type.Members, column.Type.Kind == types.Enum
	switch empty := slices.Index(members, ""); {
	case isEnum && n > uint64(len(members)), !isEnum && n>>len(members) != 0:
		return "", sqlerr.Unsupported("BINLOG with rows in which the column %s has more members", column.Name)
	case empty >= 0 && (isEnum && n == 0 || !isEnum && n>>empty&1 != 0):
		// The value goes to its node as text.
		return "", sqlerr.Unsupported("BINLOG with a value of %s that has the same text as another", column.Name)
	}
	return strconv.FormatUint(n, 10), nil
}

// decimalText reads a DECIMAL. Its digits are in big-endian groups of nine, counted from the point. The first bit is
// set for a positive number, and a negative one has all its bits inverted.
func decimalText(field []byte, precision, scale int) (string, error) {
	const groupSize = 9
	if len(field) == 0 || scale > precision {
		return "", errMalformed
	}
	var text strings.Builder
	bits := slices.Clone(field)
	if bits[0] ^= 0x80; bits[0]&0x80 != 0 {
		text.WriteByte('-')
		for i := range bits {
			bits[i] = ^bits[i]
		}
	}
	rest := event.Cursor{Rest: bits}
	writeGroup := func(digits int) {
		if digits > 0 {
			fmt.Fprintf(&text, "%0*d", digits, mysql.BFixedLengthInt(rest.Bytes(event.DigitsSize(uint64(digits)))))
		}
	}
	whole := precision - scale
	writeGroup(whole % groupSize)
	for range whole / groupSize {
		writeGroup(groupSize)
	}
	if scale > 0 {
		text.WriteByte('.')
	}
	for left := scale; left > 0; left -= groupSize {
		writeGroup(min(left, groupSize))
	}
	if rest.Err() != nil || precision == 0 {
		return "", errMalformed
	}
	return text.String(), nil
}

func temporalLiteral(kind types.Kind, field []byte) string {
	switch kind {
	case types.Date:
		n := mysql.FixedLengthInt(field)
		return fmt.Sprintf("'%04d-%02d-%02d'", n>>9, n>>5&15, n&31)
	case types.Timestamp:
		seconds, fraction := field[:4], field[4:]
		return types.InstantSQL(fmt.Appendf(nil, "%d.%06d",
			mysql.BFixedLengthInt(seconds), microseconds(mysql.BFixedLengthInt(fraction), len(fraction))))
	case types.Time:
		return "'" + timeText(packed(field, 3)) + "'"
	}
	return "'" + dateTimeText(packed(field, 5)) + "'"
}

// microseconds scales a fraction that has two digits for each of its bytes.
func microseconds(fraction uint64, size int) uint64 {
	return fraction * uint64(math.Pow10(6-2*size))
}

// packed converts a logged TIME or DATETIME to the form that MySQL has in memory and in JSON: a signed number whose
// lowest 24 bits are the microseconds. The field is big-endian, and offset by half its range.
func packed(field []byte, wholeSize int) int64 {
	n, size := int64(mysql.BFixedLengthInt(field)-1<<(8*len(field)-1)), len(field)-wholeSize
	sign := int64(1)
	if n < 0 {
		sign, n = -1, -n
	}
	return sign * (n>>(8*size)<<24 | int64(microseconds(uint64(n)&(1<<(8*size)-1), size)))
}

func timeText(n int64) string {
	if n < 0 {
		return "-" + clockText(-n>>24, -n)
	}
	return clockText(n>>24, n)
}

func clockText(clock, n int64) string {
	return fmt.Sprintf("%02d:%02d:%02d.%06d", clock>>12, clock>>6&63, clock&63, n&(1<<24-1))
}

func dateTimeText(n int64) string {
	return dateText(n) + " " + clockText(n>>24&(1<<17-1), n)
}

func dateText(n int64) string {
	months, day := n>>46, n>>41&31
	return fmt.Sprintf("%04d-%02d-%02d", months/13, months%13, day)
}
