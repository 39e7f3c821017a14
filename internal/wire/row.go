package wire

import "encoding/binary"

// First bytes with a meaning of their own.
const (
	okMark       = 0x00
	moreDataMark = 0x01
	nullMark     = 0xfb // in a row; as a reply it asks for a file
	eofMark      = 0xfe
	errMark      = 0xff
)

// NextField splits the first field off a text-protocol row. ok is false if the row is cut short.
func NextField(row []byte) (field []byte, null bool, rest []byte, ok bool) {
	if len(row) > 0 && row[0] == nullMark {
		return nil, true, row[1:], true
	}
	size, rest, ok := nextInt(row)
	if !ok || size > uint64(len(rest)) {
		return nil, false, nil, false
	}
	return rest[:size:size], false, rest[size:], true
}

// AppendField adds a field that is not NULL to a text-protocol row.
func AppendField(row, field []byte) []byte {
	return append(appendInt(row, uint64(len(field))), field...)
}

// AppendNull adds a NULL to a text-protocol row.
func AppendNull(row []byte) []byte { return append(row, nullMark) }

func appendString(dst []byte, s string) []byte {
	return append(appendInt(dst, uint64(len(s))), s...)
}

// nextInt splits off a length-encoded integer.
func nextInt(data []byte) (n uint64, rest []byte, ok bool) {
	switch {
	case len(data) == 0:
	case data[0] < nullMark:
		return uint64(data[0]), data[1:], true
	case data[0] == 0xfc && len(data) >= 3:
		return uint64(binary.LittleEndian.Uint16(data[1:])), data[3:], true
	case data[0] == 0xfd && len(data) >= 4:
		return uint64(binary.LittleEndian.Uint32(data) >> 8), data[4:], true
	case data[0] == 0xfe && len(data) >= 9:
		return binary.LittleEndian.Uint64(data[1:]), data[9:], true
	}
	return 0, nil, false
}

func appendInt(dst []byte, n uint64) []byte {
	switch {
	case n < nullMark:
		return append(dst, byte(n))
	case n < 1<<16:
		return append(dst, 0xfc, byte(n), byte(n>>8))
	case n < 1<<24:
		return append(dst, 0xfd, byte(n), byte(n>>8), byte(n>>16))
	}
	return binary.LittleEndian.AppendUint64(append(dst, 0xfe), n)
}
