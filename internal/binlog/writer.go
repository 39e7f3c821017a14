package binlog

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Output is the connection to a reader.
type Output interface {
	WritePacket([]byte) error
	Flush() error
}

const (
	// firstPosition follows the four bytes with which a file begins.
	firstPosition = 4
	// fileSize is the size after which a reader that uses GTIDs gets a new file.
	fileSize = 1 << 30
	// keptTables bounds the table maps whose ids are remembered.
	keptTables = 10_000
)

// writer sends transactions as the events of a log.
type writer struct {
	out     Output
	request Request
	// serverID and format are those of the home node.
	serverID uint32
	format   event.Event

	file     string
	files    int
	position uint32
	// sequence numbers the transactions. lastChange is the number of the last one that was not empty.
	sequence, lastChange int64
	// tables has an id for each table map, since the nodes' own ids collide.
	tables      map[string]uint64
	lastTableID uint64

	packet  []byte
	written time.Time
	// failure is the first error of the connection. Nothing is written after it.
	failure error
}

// begin sends what precedes the first transaction.
func (w *writer) begin(serverID uint32, format []byte) {
	w.serverID, w.format, w.tables = serverID, event.Format(format, w.request.Checksums), map[string]uint64{}
	w.file, w.files, w.position = cmp.Or(w.request.file, plainName(1)), 1, firstPosition
	if w.request.has == nil {
		w.position = max(uint32(w.request.position), firstPosition)
	}
	rotate := event.Rotate(w.file, w.position)
	rotate.Flags = replication.LOG_EVENT_ARTIFICIAL_F
	w.writeAt(rotate, 0)
	if w.position == firstPosition {
		w.write(w.format, time.Now())
	} else {
		w.writeAt(w.format, 0)
	}
}

// writeTransaction sends some branches under the GTID of a transaction. before has all that was sent before it.
func (w *writer) writeTransaction(t *transaction, branches []*transaction, before gtid.Set) error {
	size, rows := uint64(w.size(event.Event{})), 0
	if t.statement == nil {
		err := assemble(branches, func(r event.Rows) error {
			size += uint64(2*w.size(event.Event{})) + uint64(r.Size())
			rows++
			return nil
		})
		if err != nil {
			return err
		}
	}
	id := t.GTID
	w.sequence++
	id.After, id.Sequence, id.MayHaveStatements = w.lastChange, w.sequence, t.statement != nil
	opening, closing := w.frame(t, branches, rows > 0)
	for _, e := range append(slices.Clip(closing), opening) {
		size += uint64(w.size(e))
	}
	first := id.Event(size)
	if hasChanges := rows > 0 || t.statement != nil; hasChanges || w.sequence == 1 {
		w.lastChange = w.sequence
		if err := w.rotateIfDue(fileName{before, t.ID, size + uint64(len(first.Body))}, t.Committed); err != nil {
			return err
		}
	}
	w.write(first, t.Committed)
	w.write(opening, t.Committed)
	if rows > 0 {
		if err := assemble(branches, func(r event.Rows) error { return w.writeRows(r, t.Committed) }); err != nil {
			return err
		}
	}
	for _, e := range closing {
		w.write(e, t.Committed)
	}
	return w.failure
}

// frame returns the event that follows a transaction's GTID, and those that follow its rows.
func (w *writer) frame(t *transaction, branches []*transaction, hasRows bool) (event.Event, []event.Event) {
	switch {
	case t.statement != nil:
		return *t.statement, nil
	case hasRows:
		at := slices.IndexFunc(branches, func(b *transaction) bool { return b.rows.Size() > 0 })
		begin := event.Query{Variables: branches[at].variables, SQL: []byte("BEGIN")}
		return begin.Event(), []event.Event{event.Commit(w.sequence)}
	}
	return emptyBegin, emptyCommit
}

var (
	emptyBegin  = event.Query{SQL: []byte("BEGIN")}.Event()
	emptyCommit = []event.Event{event.Query{SQL: []byte("COMMIT")}.Event()}
)

// rotateIfDue is called before a transaction that may begin a file.
func (w *writer) rotateIfDue(next fileName, at time.Time) error {
	switch {
	case w.request.has == nil:
		name := next.String()
		if len(name) > longestName {
			return errUnreadable("The cluster's position is too long for the name of a file. Read the log by GTIDs")
		}
		w.write(event.Rotate(name, namedPosition), at)
		w.file, w.position = name, namedPosition
	case w.position > fileSize:
		w.files++
		w.write(event.Rotate(plainName(w.files), firstPosition), at)
		w.file, w.position = plainName(w.files), firstPosition
		w.write(w.format, at)
	}
	return nil
}

func (w *writer) writeRows(rows event.Rows, at time.Time) error {
	id, known := w.tables[string(rows.Table)]
	if !known {
		if len(w.tables) == keptTables {
			clear(w.tables)
		}
		w.lastTableID++
		id, w.tables[string(rows.Table)] = w.lastTableID, w.lastTableID
	}
	tableMap, e := rows.Events(id)
	w.write(tableMap, at)
	w.write(e, at)
	return w.failure
}

func (w *writer) hasChecksum(e event.Event) bool {
	return w.request.Checksums || e.Type == replication.FORMAT_DESCRIPTION_EVENT
}

func (w *writer) size(e event.Event) uint32 {
	if w.hasChecksum(e) {
		return uint32(event.HeaderSize + len(e.Body) + event.ChecksumSize)
	}
	return uint32(event.HeaderSize + len(e.Body))
}

// write appends an event to the file, and gives it a time unless it has one.
func (w *writer) write(e event.Event, at time.Time) {
	e.Time = cmp.Or(e.Time, uint32(at.Unix()))
	w.position += w.size(e)
	w.writeAt(e, w.position)
}

func (w *writer) writeAt(e event.Event, end uint32) {
	packet := w.packet[:0]
	packet = append(packet, mysql.OK_HEADER)
	if w.request.SemiSync {
		packet = append(packet, replication.SemiSyncIndicator, 0) // no commit waits for the reader
	}
	start := len(packet)
	packet = e.Append(packet, w.serverID, w.size(e), end)
	if w.hasChecksum(e) {
		packet = binary.LittleEndian.AppendUint32(packet, crc32.ChecksumIEEE(packet[start:]))
	}
	if w.failure == nil {
		w.failure = w.out.WritePacket(packet)
	}
	w.packet, w.written = wire.Trimmed(packet), time.Time{}
}

// flush sends what is buffered, or else a heartbeat if one is due.
func (w *writer) flush() error {
	period := w.request.Heartbeat
	if period > 0 && !w.written.IsZero() && time.Since(w.written) >= period {
		w.writeAt(event.Heartbeat(w.file), w.position)
	}
	if w.written.IsZero() && w.failure == nil {
		w.failure, w.written = w.out.Flush(), time.Now()
	}
	return w.failure
}
