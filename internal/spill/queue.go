package spill

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// DefaultQueueLimit is the most that a queue should keep in memory.
const DefaultQueueLimit = 4 << 20

// Queue is a list of records that is first filled and then read once.
type Queue struct {
	limit  int
	shared *Memory
	// charged is the number of bytes that shared counts for the queue.
	charged int

	// The file, if there is one, has the older records. newest has the others in the same encoding.
	file   *File
	newest []byte

	reader *Reader
	record []byte
}

// NewQueue returns an empty queue, which must be closed. It moves its records to a file when it holds more than
// limit bytes, or sooner if the shared memory is over its limit.
func NewQueue(limit int, shared *Memory) *Queue { return &Queue{limit: limit, shared: shared} }

// Add appends a copy of a record.
func (q *Queue) Add(record []byte) error {
	q.newest = append(binary.AppendUvarint(q.newest, uint64(len(record))), record...)
	crowded := cap(q.newest) > q.charged && q.charge(cap(q.newest)) != WithinLimit
	if len(q.newest) <= q.limit && (!crowded || cap(q.newest) <= Small) {
		return nil
	}
	if err := q.spill(); err != nil {
		return fmt.Errorf("buffering a node's rows on disk: %w", err)
	}
	if crowded {
		q.newest = nil
		q.charge(0)
	}
	return nil
}

func (q *Queue) charge(bytes int) Pressure {
	change := bytes - q.charged
	q.charged = bytes
	return q.shared.Add(int64(change))
}

func (q *Queue) spill() (err error) {
	if q.file == nil {
		q.file, err = NewFile()
		if err != nil {
			return err
		}
	}
	q.file.write(q.newest)
	q.newest = q.newest[:0]
	return q.file.Flush()
}

// Next returns the oldest unread record, which is valid until the next call, or io.EOF.
func (q *Queue) Next() (record []byte, err error) {
	if q.reader == nil {
		var records io.Reader = bytes.NewReader(q.newest)
		size := int64(len(q.newest))
		if q.file != nil {
			records = io.MultiReader(io.NewSectionReader(q.file.file, 0, q.file.size), records)
			size += q.file.size
		}
		q.reader = newReader(records, size)
	}
	q.record, err = q.reader.Next(q.record)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading a node's rows from disk: %w", err)
	}
	return q.record, err
}

// Close frees the queue's memory and file.
func (q *Queue) Close() {
	q.charge(0)
	if q.file != nil {
		q.file.Close()
	}
}
