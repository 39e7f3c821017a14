package shards

import (
	"fmt"
	"strconv"

	"github.com/shoal-sql/shoal/internal/wire"
)

// Row is one row of a result, with each field as text. A nil field is NULL.
type Row [][]byte

// SplitRow splits the payload of a text-protocol row. The fields point into the payload.
func SplitRow(payload []byte, count int) (Row, error) {
	row := make(Row, count)
	for i := range row {
		var ok bool
		row[i], _, payload, ok = wire.NextField(payload)
		if !ok {
			return nil, wire.ErrMalformed
		}
	}
	return row, nil
}

// AppendPayload appends the row as the text protocol spells it.
func (r Row) AppendPayload(dst []byte) []byte {
	for _, field := range r {
		if field == nil {
			dst = wire.AppendNull(dst)
		} else {
			dst = wire.AppendField(dst, field)
		}
	}
	return dst
}

// Text returns a field as a string, which is empty for NULL.
func (r Row) Text(i int) string { return string(r[i]) }

// Scan stores the row's first fields in dest, whose elements point to strings, byte slices, booleans or numbers.
// NULL gives the zero value, and a nil element skips its field.
func (r Row) Scan(dest ...any) error {
	if len(dest) > len(r) {
		return fmt.Errorf("a node sent %d fields where %d were expected", len(r), len(dest))
	}
	for i, to := range dest {
		if err := scanField(r[i], to); err != nil {
			return fmt.Errorf("field %d of a node's reply: %w", i+1, err)
		}
	}
	return nil
}

func scanField(field []byte, dest any) (err error) {
	number := string(field)
	if field == nil {
		number = "0"
	}
	switch to := dest.(type) {
	case nil:
	case *string:
		*to = string(field)
	case *[]byte:
		*to = field
	case *bool:
		*to, err = strconv.ParseBool(number)
	case *int:
		*to, err = strconv.Atoi(number)
	case *int64:
		*to, err = strconv.ParseInt(number, 10, 64)
	case *uint64:
		*to, err = strconv.ParseUint(number, 10, 64)
	case *uint16:
		var n uint64
		n, err = strconv.ParseUint(number, 10, 16)
		*to = uint16(n)
	case *float64:
		*to, err = strconv.ParseFloat(number, 64)
	default:
		err = fmt.Errorf("cannot scan into %T", dest)
	}
	return err
}
