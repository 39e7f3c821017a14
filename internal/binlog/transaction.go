package binlog

import (
	"encoding/binary"
	"math"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/shards/segment"
)

// role is what a GTID of a node stands for.
type role uint8

const (
	// whole is a transaction on one node.
	whole role = iota
	// decider is the branch whose commit decides a transaction on several nodes.
	decider
	// prepare has the rows of another branch, which commit or rollback ends under a GTID of its own.
	prepare
	commit
	rollback
)

// transaction is what a node has logged under one GTID.
type transaction struct {
	event.GTID
	role role
	// xid is as the log prints it. prepared is the number of a decider's other branches.
	xid      string
	prepared int
	// variables has its session's settings, under which a replica computes virtual columns.
	variables []byte
	// statement is set if it is a schema change.
	statement *event.Event
	rows      rowStore
	// fault says why it cannot be part of the stream, or is empty.
	fault string
}

// rowStore keeps a transaction's rows events in its segments, on disk if they are large. Each segment and each event
// follows a header of numbers.
type rowStore struct {
	spill.Buffer
	// open is the offset after the header of the segment that no mark has ended yet, or 0.
	open int64
}

const segmentHeaderSize, rowsHeaderSize = 4 * 8, 3 * 8

func header(numbers ...int64) []byte {
	encoded := make([]byte, 0, 8*len(numbers))
	for _, n := range numbers {
		encoded = binary.LittleEndian.AppendUint64(encoded, uint64(n))
	}
	return encoded
}

func (s *rowStore) add(rows event.Rows) error {
	if s.open == 0 {
		s.open = s.Size() + segmentHeaderSize
		if err := s.Append(make([]byte, segmentHeaderSize)); err != nil {
			return err
		}
	}
	return s.Append(header(int64(rows.Type), int64(len(rows.Table)), int64(len(rows.Body))), rows.Table, rows.Body)
}

// unmarked is the segment of the rows that no mark follows.
var unmarked = segment.Segment{Kind: segment.Client, Number: math.MaxInt}

// end gives the open segment, if there is one, its description.
func (s *rowStore) end(as segment.Segment) error {
	start := s.open
	if s.open = 0; start == 0 {
		return nil
	}
	return s.Overwrite(start-segmentHeaderSize, header(int64(as.Kind), int64(as.Number), int64(as.Arrival), s.Size()))
}

// storedSegment reads the events of a segment.
type storedSegment struct {
	segment.Segment
	store     *rowStore
	next, end int64
}

// segmentAt returns the segment whose header is at an offset, or nil at the end of the store.
func (s *rowStore) segmentAt(offset int64) (*storedSegment, error) {
	if offset == s.Size() {
		return nil, nil
	}
	data, err := s.Read(offset, segmentHeaderSize)
	c := event.Cursor{Rest: data}
	described := segment.Segment{Kind: segment.Kind(c.Uint(8)), Number: int(c.Uint(8)), Arrival: int(c.Uint(8))}
	return &storedSegment{described, s, offset + segmentHeaderSize, int64(c.Uint(8))}, err
}

func (s *storedSegment) more() bool { return s.next < s.end }

func (s *storedSegment) read() (event.Rows, error) {
	data, err := s.store.Read(s.next, rowsHeaderSize)
	if err != nil {
		return event.Rows{}, err
	}
	c := event.Cursor{Rest: data}
	kind, tableSize, bodySize := event.Type(c.Uint(8)), int(c.Uint(8)), int(c.Uint(8))
	data, err = s.store.Read(s.next+rowsHeaderSize, tableSize+bodySize)
	s.next += int64(rowsHeaderSize + len(data))
	return event.Rows{Type: kind, Table: data[:tableSize], Body: data[tableSize:]}, err
}
