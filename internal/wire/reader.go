package wire

import (
	"bytes"
	"encoding/binary"
)

// reader takes a packet apart. Past the end it gives zeros and sets short, so that a parser checks once.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) bytes(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.rest, r.short = nil, true
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// fixed reads an integer of up to eight bytes.
func (r *reader) fixed(width uint64) uint64 { return littleEndian(r.bytes(width)) }

func littleEndian(data []byte) uint64 {
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

// count reads a length-encoded integer.
func (r *reader) count() uint64 {
	n, rest, ok := nextInt(r.rest)
	r.rest, r.short = rest, r.short || !ok
	return n
}

// terminated reads up to a NUL byte, or to the end.
func (r *reader) terminated() []byte {
	text, rest, _ := bytes.Cut(r.rest, []byte{0})
	r.rest = rest
	return text
}

func (r *reader) err() error {
	if r.short {
		return ErrMalformed
	}
	return nil
}
