package binlog

import (
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Request is a reader's wish for the log.
type Request struct {
	// Reader says who asks.
	Reader Reader
	// Checksums says that the reader wants them, and SemiSync that it expects the header of that protocol.
	Checksums, SemiSync bool
	// Heartbeat is how long the stream may be silent, or 0 for any time.
	Heartbeat time.Duration

	file     string
	position uint64
	// has is nil if the reader does not use GTIDs.
	has gtid.Set
	// endsWhenIdle says that it does not wait for transactions that commit after it has asked.
	endsWhenIdle bool
}

var errMalformed = sqlerr.New(mysql.ER_MALFORMED_PACKET, "Malformed communication packet.")

// ParseRequest reads COM_BINLOG_DUMP or COM_BINLOG_DUMP_GTID.
func ParseRequest(command byte, argument []byte) (r Request, err error) {
	const doesNotBlock = 1
	c := event.Cursor{Rest: argument}
	if command == mysql.COM_BINLOG_DUMP {
		r.position = c.Uint(4)
	}
	flags := c.Uint(2)
	r.Reader.ServerID = uint32(c.Uint(4))
	r.endsWhenIdle = flags&doesNotBlock != 0 || r.Reader.ServerID == 0
	file := c.Rest
	if command == mysql.COM_BINLOG_DUMP_GTID {
		file, r.position, r.has = c.Bytes(c.Uint(4)), c.Uint(8), gtid.Set{}
		if encoded := c.Bytes(c.Uint(4)); len(encoded) > 0 {
			r.has, err = gtid.Decode(encoded)
		}
	}
	if err != nil || c.Err() != nil {
		return r, errMalformed
	}
	r.file, _, _ = strings.Cut(string(file), "\x00")
	return r, nil
}

// start returns the transactions that the reader has, and whether it wants the oldest place that is kept.
func (r Request) start(executed gtid.Set) (has gtid.Set, wantsOldest bool, err error) {
	if r.has != nil && r.file == "" {
		return gtid.Union(r.has), false, nil
	}
	before, err := locate(r.file, r.position, executed)
	if err != nil && len(r.has) > 0 {
		return gtid.Union(r.has), false, nil // some libraries name their last file beside their GTIDs
	}
	return gtid.Union(r.has, before), before == nil, err
}

// Registration is what a replica says of itself in COM_REGISTER_SLAVE.
type Registration struct {
	Host string
	Port uint16
}

// ParseRegistration reads that command.
func ParseRegistration(argument []byte) (r Registration, err error) {
	c := event.Cursor{Rest: argument}
	c.Uint(4) // the server id, which the request repeats
	r.Host = strings.ToValidUTF8(string(c.Bytes(c.Uint(1))), "?")
	c.Bytes(c.Uint(1)) // the user
	c.Bytes(c.Uint(1)) // the password
	if r.Port = uint16(c.Uint(2)); c.Err() != nil {
		return r, errMalformed
	}
	return r, nil
}
