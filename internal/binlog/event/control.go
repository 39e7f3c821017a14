package event

import (
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/gtid"
)

// This file has the events that delimit transactions and files.

// GTID begins a transaction.
type GTID struct {
	ID gtid.ID
	// Committed is by the clock of the server on which it first committed.
	Committed     time.Time
	ServerVersion uint32
	// MayHaveStatements is false if it has only rows.
	MayHaveStatements bool
	// A replica may apply it once it has applied the transaction whose Sequence is After.
	After, Sequence int64
}

// ParseGTID reads the fields of a GTID event that do not depend on its log.
func ParseGTID(body []byte) (g GTID, err error) {
	var e replication.GTIDEvent
	if err := e.Decode(body); err != nil {
		return g, err
	}
	copy(g.ID.Origin.UUID[:], e.SID)
	g.ID.Number, g.ServerVersion = e.GNO, e.ImmediateServerVersion
	g.Committed = time.UnixMicro(int64(e.OriginalCommitTimestamp))
	return g, nil
}

// Event returns the event for a transaction whose size, without this event's body, is known.
func (g GTID) Event(size uint64) Event {
	const timeSize, versionSize = 7, 4
	body := append(make([]byte, 0, 64), flag(g.MayHaveStatements))
	body = le.AppendUint64(append(body, g.ID.Origin.UUID[:]...), uint64(g.ID.Number))
	body = append(body, replication.LogicalTimestampTypeCode)
	body = le.AppendUint64(le.AppendUint64(body, uint64(g.After)), uint64(g.Sequence))
	body = le.AppendUint64(body, uint64(g.Committed.UnixMicro()))[:len(body)+timeSize]
	// The length counts its own bytes.
	size += uint64(len(body) + versionSize)
	length := mysql.PutLengthEncodedInt(size + 1)
	for width := 1; width != len(length); {
		width = len(length)
		length = mysql.PutLengthEncodedInt(size + uint64(width))
	}
	return Event{Type: replication.GTID_EVENT, Body: le.AppendUint32(append(body, length...), g.ServerVersion)}
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// Query is a statement.
type Query struct {
	// Variables has the settings of its session, as MySQL encodes them.
	Variables, Database, SQL []byte
}

// ParseQuery reads a query event.
func ParseQuery(body []byte) (q Query, err error) {
	c := Cursor{Rest: body}
	c.Bytes(8) // the thread and the duration
	databaseSize := c.Uint(1)
	c.Bytes(2) // the error
	q.Variables = c.Bytes(c.Uint(2))
	q.Database = c.Bytes(databaseSize)
	c.Bytes(1)
	q.SQL = c.Rest
	return q, c.Err()
}

// Event returns the query as an event.
func (q Query) Event() Event {
	body := make([]byte, 8, 14+len(q.Variables)+len(q.Database)+len(q.SQL))
	body = le.AppendUint16(append(body, byte(len(q.Database)), 0, 0), uint16(len(q.Variables)))
	body = append(append(append(body, q.Variables...), q.Database...), 0)
	e := Event{Type: replication.QUERY_EVENT, Body: append(body, q.SQL...)}
	if len(q.Database) == 0 {
		e.Flags = replication.LOG_EVENT_SUPPRESS_USE_F
	}
	return e
}

// Commit returns the event that ends a transaction with rows.
func Commit(number int64) Event {
	return Event{Type: replication.XID_EVENT, Body: le.AppendUint64(nil, uint64(number))}
}

// Rotate returns the event that names the file and the position of the next one.
func Rotate(file string, position uint32) Event {
	return Event{Type: replication.ROTATE_EVENT, Body: append(le.AppendUint64(nil, uint64(position)), file...)}
}

// Heartbeat returns the event that tells an idle reader which file it is in.
func Heartbeat(file string) Event {
	return Event{Type: replication.HEARTBEAT_EVENT, Body: []byte(file)}
}

// Format returns a node's format description, whose body still has its checksum, as that of another log. It must be
// written with a checksum even if the log has none.
func Format(body []byte, hasChecksums bool) Event {
	const createdAt = 2 + 50 // follows the versions of the log and the server
	body = slices.Clone(body[:len(body)-ChecksumSize])
	le.PutUint32(body[createdAt:], 0) // anything else says that the server has restarted
	body[len(body)-1] = flag(hasChecksums)
	return Event{Type: replication.FORMAT_DESCRIPTION_EVENT, Body: body}
}
