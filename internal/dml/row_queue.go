package dml

import (
	"github.com/shoal-sql/shoal/internal/spill"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// rowQueue is a queue of rows that is filled and then read. All but the last few megabytes go to disk.
type rowQueue struct {
	buffer  *spill.Queue
	payload []byte
	width   int
	rows    int
}

// newRowQueue returns an empty queue, which must be closed.
func newRowQueue(conns *shards.Conns) *rowQueue {
	return &rowQueue{buffer: conns.NewQueue(spill.DefaultQueueLimit)}
}

// Add copies a row to the end. All rows have as many fields, and a nil field is NULL.
func (s *rowQueue) Add(fields [][]byte) error {
	s.payload, s.width = s.payload[:0], len(fields)
	for _, field := range fields {
		if field == nil {
			s.payload = wire.AppendNull(s.payload)
		} else {
			s.payload = wire.AppendField(s.payload, field)
		}
	}
	s.rows++
	return s.buffer.Add(s.payload)
}

// Len returns the number of rows that have not been taken.
func (s *rowQueue) Len() int { return s.rows }

// Take returns the oldest rows: up to limit of them, and no more once they have the given size.
func (s *rowQueue) Take(limit, bytes int) (rows [][][]byte, err error) {
	for ; s.rows > 0 && len(rows) < limit && bytes > 0; s.rows-- {
		payload, err := s.buffer.Next()
		if err != nil {
			return nil, err
		}
		fields, err := shards.SplitRow(append([]byte{}, payload...), s.width)
		if err != nil {
			return nil, err
		}
		rows, bytes = append(rows, fields), bytes-len(payload)
	}
	return rows, nil
}

// Close frees the queue's file.
func (s *rowQueue) Close() { s.buffer.Close() }
