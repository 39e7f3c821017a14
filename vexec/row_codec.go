package vexec

import (
	"encoding/binary"
	"math"

	"github.com/shoal-sql/shoal/internal/types"
)

// appendRow encodes a row as it is in memory, hidden digits and all.
func appendRow(dst []byte, vectors []*types.Vector, row int32) []byte {
	for _, v := range vectors {
		if v.Nulls[row] {
			dst = append(dst, 0)
			continue
		}
		dst = append(dst, 1)
		switch v.Type.Kind.Storage() {
		case types.InInts:
			dst = binary.AppendVarint(dst, v.Ints[row])
		case types.InFloats:
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
		case types.InDecimals:
			dst = v.Decimals[row].AppendPacked(dst)
		case types.InBytes:
			dst = append(binary.AppendUvarint(dst, uint64(len(v.Bytes[row]))), v.Bytes[row]...)
		}
	}
	return dst
}

// addEncoded adds a row that appendRow made.
func (t *table) addEncoded(data []byte) {
	row := int32(t.rows)
	t.rows++
	t.bytes += len(data) + slotSize*len(t.cols)
	for _, v := range t.cols {
		v.Resize(t.rows)
		present := data[0] == 1
		data = data[1:]
		if !present {
			v.SetNull(row)
			continue
		}
		switch v.Type.Kind.Storage() {
		case types.InInts:
			value, n := binary.Varint(data)
			v.Ints[row], data = value, data[n:]
		case types.InFloats:
			v.Floats[row] = math.Float64frombits(binary.LittleEndian.Uint64(data))
			data = data[8:]
		case types.InDecimals:
			data = v.Decimals[row].Unpack(data)
		case types.InBytes:
			size, n := binary.Uvarint(data)
			v.SetBytes(row, data[n:n+int(size)])
			data = data[n+int(size):]
		}
	}
}
