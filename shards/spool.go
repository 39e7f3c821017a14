package shards

import "github.com/shoal-sql/shoal/internal/wire"

// Spool is a queue of rows that is filled and then read. All but the last few megabytes go to disk.
type Spool struct {
	buffer  spillBuffer
	payload []byte
	width   int
	rows    int
}

// NewSpool returns an empty spool, which must be closed.
func NewSpool() *Spool { return &Spool{buffer: spillBuffer{memoryLimit: spillThreshold}} }

// Add copies a row to the end. All rows have as many fields, and a nil field is NULL.
func (s *Spool) Add(fields [][]byte) error {
	s.payload, s.width = s.payload[:0], len(fields)
	for _, field := range fields {
		if field == nil {
			s.payload = wire.AppendNull(s.payload)
		} else {
			s.payload = wire.AppendField(s.payload, field)
		}
	}
	s.rows++
	return s.buffer.add(s.payload)
}

// Len returns the number of rows that have not been taken.
func (s *Spool) Len() int { return s.rows }

// Take returns the oldest rows: up to limit of them, and no more once they have the given size.
func (s *Spool) Take(limit, bytes int) (rows [][][]byte, err error) {
	for ; s.rows > 0 && len(rows) < limit && bytes > 0; s.rows-- {
		payload, err := s.buffer.next()
		if err != nil {
			return nil, err
		}
		fields, err := splitRow(append([]byte{}, payload...), s.width)
		if err != nil {
			return nil, err
		}
		rows, bytes = append(rows, fields), bytes-len(payload)
	}
	return rows, nil
}

// Close frees the spool's file.
func (s *Spool) Close() { s.buffer.close() }
