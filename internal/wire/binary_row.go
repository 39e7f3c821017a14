package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// unusedNullBits is the number of bits before the first column's in a binary row's map of NULLs.
const unusedNullBits = 2

// fixedWidth returns the size of a number in the binary format, or 0 for a type that is sent after its length.
func fixedWidth(fieldType byte) int {
	switch fieldType {
	case mysql.MYSQL_TYPE_TINY:
		return 1
	case mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_YEAR:
		return 2
	case mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_FLOAT:
		return 4
	case mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_DOUBLE:
		return 8
	}
	return 0
}

// appendBinaryRow converts a row from the text format. A FLOAT is as exact as its text.
func appendBinaryRow(dst, text []byte, columns []Column) ([]byte, error) {
	dst = append(dst, okMark)
	nulls := len(dst)
	dst = append(dst, make([]byte, (len(columns)+unusedNullBits+7)/8)...)
	for i := range columns {
		field, null, rest, ok := NextField(text)
		text = rest
		if !ok {
			return nil, ErrMalformed
		}
		if null {
			dst[nulls+(i+unusedNullBits)/8] |= 1 << ((i + unusedNullBits) % 8)
			continue
		}
		dst, ok = appendBinaryField(dst, field, &columns[i])
		if !ok {
			return nil, fmt.Errorf("%.80q does not fit the type of column %q", field, columns[i].Name)
		}
	}
	return dst, nil
}

func appendBinaryField(dst, field []byte, column *Column) (_ []byte, ok bool) {
	switch column.Type {
	case mysql.MYSQL_TYPE_FLOAT:
		f, err := strconv.ParseFloat(string(field), 64)
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), err == nil
	case mysql.MYSQL_TYPE_DOUBLE:
		f, err := strconv.ParseFloat(string(field), 64)
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), err == nil
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return appendBinaryMoment(dst, field)
	case mysql.MYSQL_TYPE_TIME:
		return appendBinaryTime(dst, field)
	}
	width := fixedWidth(column.Type)
	if width == 0 {
		return AppendField(dst, field), true
	}
	var n uint64
	var err error
	if column.Flags&mysql.UNSIGNED_FLAG != 0 {
		n, err = strconv.ParseUint(string(field), 10, 8*width)
	} else {
		var signed int64
		signed, err = strconv.ParseInt(string(field), 10, 8*width)
		n = uint64(signed)
	}
	return binary.LittleEndian.AppendUint64(dst, n)[:len(dst)+width], err == nil
}

// temporalParts reads the numbers of a date or time, and its fraction as microseconds.
func temporalParts(text []byte) (parts [6]uint32, count int, micros uint32) {
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	for _, c := range whole {
		if '0' <= c && c <= '9' {
			parts[count] = 10*parts[count] + uint32(c-'0')
			continue
		}
		count++
		if count == len(parts) {
			return parts, 0, 0
		}
	}
	for i := range 6 {
		micros *= 10
		if i < len(fraction) {
			micros += uint32(fraction[i] - '0')
		}
	}
	return parts, count + 1, micros
}

func appendBinaryMoment(dst, text []byte) ([]byte, bool) {
	p, count, micros := temporalParts(text)
	size := 0
	switch {
	case micros != 0:
		size = 11
	case p[3]|p[4]|p[5] != 0:
		size = 7
	case p[0]|p[1]|p[2] != 0:
		size = 4
	}
	whole := binary.LittleEndian.AppendUint16(append(dst, byte(size)), uint16(p[0]))
	whole = append(whole, byte(p[1]), byte(p[2]), byte(p[3]), byte(p[4]), byte(p[5]))
	return binary.LittleEndian.AppendUint32(whole, micros)[:len(dst)+1+size], count == 3 || count == 6
}

func appendBinaryTime(dst, text []byte) ([]byte, bool) {
	var sign byte
	text, negative := bytes.CutPrefix(text, []byte{'-'})
	if negative {
		sign = 1
	}
	p, count, micros := temporalParts(text)
	size := 0
	switch {
	case micros != 0:
		size = 12
	case p[0]|p[1]|p[2] != 0:
		size = 8
	}
	whole := binary.LittleEndian.AppendUint32(append(dst, byte(size), sign), p[0]/24)
	whole = append(whole, byte(p[0]%24), byte(p[1]), byte(p[2]))
	return binary.LittleEndian.AppendUint32(whole, micros)[:len(dst)+1+size], count == 3
}
