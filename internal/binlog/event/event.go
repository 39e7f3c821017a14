// Package event reads and writes the few events of a binary log that a merge needs. It never decodes a row's values,
// so they reach a reader exactly as a node has logged them.
package event

import (
	"encoding/binary"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// Type is the kind of an event.
type Type = replication.EventType

// The sizes of what precedes and follows the body of an event.
const (
	HeaderSize   = replication.EventHeaderSize
	ChecksumSize = replication.BinlogChecksumLength
)

// Event is an event without the fields that depend on its place in a log.
type Event struct {
	Type Type
	// Time is in seconds since 1970.
	Time  uint32
	Flags uint16
	Body  []byte
}

// ErrMalformed says that an event is shorter than its own fields say.
var ErrMalformed = errors.New("an event is malformed")

var le = binary.LittleEndian

// Append appends the event as it stands in a log, where it ends at a position. It leaves the checksum to the caller.
func (e Event) Append(dst []byte, server, size, end uint32) []byte {
	dst = append(le.AppendUint32(dst, e.Time), byte(e.Type))
	dst = le.AppendUint32(le.AppendUint32(le.AppendUint32(dst, server), size), end)
	return append(le.AppendUint16(dst, e.Flags), e.Body...)
}

// Cursor reads fields from left to right. After the end it gives zeros, and [Cursor.Err] reports that.
type Cursor struct {
	Rest    []byte
	overran bool
}

// Bytes returns the next n bytes, or nil.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(len(c.Rest)) {
		c.Rest, c.overran = nil, true
		return nil
	}
	taken := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Uint returns a little-endian number of some bytes.
func (c *Cursor) Uint(size uint64) uint64 { return mysql.FixedLengthInt(c.Bytes(size)) }

// Packed returns a length-encoded number.
func (c *Cursor) Packed() uint64 {
	switch first := c.Uint(1); first {
	case 0xfc:
		return c.Uint(2)
	case 0xfd:
		return c.Uint(3)
	case 0xfe:
		return c.Uint(8)
	default:
		return first
	}
}

// Err returns [ErrMalformed] if a field was missing.
func (c *Cursor) Err() error {
	if c.overran {
		return ErrMalformed
	}
	return nil
}
