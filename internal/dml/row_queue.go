package dml

import (
	"context"
	"io"

	"github.com/shoal-sql/shoal/internal/spill"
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
func (q *rowQueue) Add(fields [][]byte) error {
	q.payload, q.width = shards.Row(fields).AppendPayload(q.payload[:0]), len(fields)
	q.rows++
	return q.buffer.Add(q.payload)
}

// AddResult adds the rows of a query on a node.
func (q *rowQueue) AddResult(ctx context.Context, conns *shards.Conns, node int, sql string) error {
	stream, err := conns.Query(ctx, shards.On(node), []byte(sql))
	if err != nil {
		return err
	}
	defer stream.Close()
	q.width = len(stream.Columns())
	for err == nil {
		_, err = stream.Read(batchRows, func(payload []byte) error {
			q.rows++
			return q.buffer.Add(payload)
		})
	}
	if err == io.EOF { //nolint:errorlint // Read returns it bare.
		return nil
	}
	return err
}

// Len returns the number of rows that have not been taken.
func (q *rowQueue) Len() int { return q.rows }

// Take returns the oldest rows: up to limit of them, and no more once they have the given size.
func (q *rowQueue) Take(limit, bytes int) (rows [][][]byte, err error) {
	for ; q.rows > 0 && len(rows) < limit && bytes > 0; q.rows-- {
		payload, err := q.buffer.Next()
		if err != nil {
			return nil, err
		}
		fields, err := shards.SplitRow(append([]byte{}, payload...), q.width)
		if err != nil {
			return nil, err
		}
		rows = append(rows, fields)
		bytes -= len(payload)
	}
	return rows, nil
}

// Close frees the queue's file.
func (q *rowQueue) Close() { q.buffer.Close() }
