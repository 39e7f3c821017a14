package types

import "encoding/binary"

// AppendPacked appends the number in a form that only [Decimal.Unpack] of this process reads.
func (d *Decimal) AppendPacked(dst []byte) []byte {
	const wide, negative = 1, 2
	dst = append(binary.AppendVarint(dst, d.low), d.scale, 0)
	if !d.wide {
		return dst
	}
	dst[len(dst)-1] = wide
	if d.negative {
		dst[len(dst)-1] = negative
	}
	for _, word := range d.high {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return binary.LittleEndian.AppendUint32(dst, d.top)
}

// Unpack reads what [Decimal.AppendPacked] wrote, and returns what follows it.
func (d *Decimal) Unpack(data []byte) []byte {
	low, n := binary.Varint(data)
	*d = Decimal{low: low, scale: data[n], wide: data[n+1] > 0, negative: data[n+1] > 1}
	data = data[n+2:]
	if !d.wide {
		return data
	}
	for i := range d.high {
		d.high[i], data = binary.LittleEndian.Uint64(data), data[8:]
	}
	d.top = binary.LittleEndian.Uint32(data)
	return data[4:]
}
