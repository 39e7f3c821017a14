package wire

import (
	"fmt"
	"math"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Parameter is a value in the binary format.
type Parameter struct {
	Type           byte
	Unsigned, Null bool
	// Data is the value without its length prefix.
	Data []byte
}

func (r *reader) value(fieldType byte) []byte {
	if width := fixedWidth(fieldType); width > 0 {
		return r.bytes(uint64(width))
	}
	return r.bytes(r.count())
}

func (p *Parameter) valid(isLong bool) bool {
	switch p.Type {
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return !isLong && slices.Contains([]int{0, 4, 7, 11, 13}, len(p.Data))
	case mysql.MYSQL_TYPE_TIME:
		return !isLong && slices.Contains([]int{0, 8, 12}, len(p.Data))
	}
	return !isLong || fixedWidth(p.Type) == 0 && p.Type != mysql.MYSQL_TYPE_NULL
}

// Int returns the value of a parameter of an integer type, as the bits of a uint64 if it is Unsigned.
func (p *Parameter) Int() int64 {
	n, unused := int64(littleEndian(p.Data)), 64-8*len(p.Data)
	if p.Unsigned {
		return n
	}
	return n << unused >> unused
}

// Float returns the value of a FLOAT or DOUBLE.
func (p *Parameter) Float() float64 {
	if p.Type == mysql.MYSQL_TYPE_FLOAT {
		return float64(math.Float32frombits(uint32(littleEndian(p.Data))))
	}
	return math.Float64frombits(littleEndian(p.Data))
}

// AppendTemporal appends the text of a DATE, DATETIME, TIMESTAMP or TIME.
func (p *Parameter) AppendTemporal(dst []byte) []byte {
	r := reader{rest: p.Data}
	var hours uint64
	if p.Type == mysql.MYSQL_TYPE_TIME {
		if r.fixed(1) != 0 {
			dst = append(dst, '-')
		}
		hours = 24 * r.fixed(4)
	} else {
		dst = fmt.Appendf(dst, "%04d-%02d-%02d", r.fixed(2), r.fixed(1), r.fixed(1))
		if p.Type == mysql.MYSQL_TYPE_DATE {
			return dst
		}
		dst = append(dst, ' ')
	}
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", hours+r.fixed(1), r.fixed(1), r.fixed(1))
	if micros := r.fixed(4); micros != 0 {
		dst = fmt.Appendf(dst, ".%06d", micros)
	}
	if minutes := int16(r.fixed(2)); minutes < 0 {
		dst = fmt.Appendf(dst, "-%02d:%02d", -int(minutes)/60, -int(minutes)%60)
	} else if !r.short {
		dst = fmt.Appendf(dst, "+%02d:%02d", minutes/60, minutes%60)
	}
	return dst
}
